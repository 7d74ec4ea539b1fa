#!lua
-- Writes rows to a table, if it is as the caller last saw it. A repeat changes nothing.
--
-- KEYS:   run, table (hash; its field '' is its revision)
-- ARGV:   the revision expected, the next revision; the key and value of each row, '' to remove it
-- Result: 0

if redis.call('EXISTS', KEYS[1]) == 0 then return redis.error_reply('GONE the run was deleted') end
local revision = redis.call('HGET', KEYS[2], '') or ''
if revision == ARGV[2] then return 0 end
if revision ~= ARGV[1] then return redis.error_reply('CHANGED the table has another revision') end
redis.call('HSET', KEYS[2], '', ARGV[2])
for i = 3, #ARGV, 2 do
  if ARGV[i + 1] == '' then redis.call('HDEL', KEYS[2], ARGV[i]) else redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1]) end
end
return 0
