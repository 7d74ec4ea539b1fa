#!lua flags=no-writes
-- Reads a range of a partition's pages, in the order they were added.
--
-- KEYS:   order, pages, the index of their pack
-- ARGV:   the first index, how many to look at, their state or '', text that their
--         records must contain
-- Result: how many were looked at; then index, key and record of each match

if redis.call('HEXISTS', KEYS[3], 'complete') == 1 then return redis.error_reply('PACKED read the pack') end
local first, state, text = tonumber(ARGV[1]), ARGV[3], ARGV[4]
local keys = redis.call('LRANGE', KEYS[1], first, first + ARGV[2] - 1)
local result = {#keys}
if #keys == 0 then return result end
for i, record in ipairs(redis.call('HMGET', KEYS[2], unpack(keys))) do
  if (state == '' or record:sub(1, 1) == state) and record:find(text, 1, true) then
    result[#result + 1], result[#result + 2], result[#result + 3] = first + i - 1, keys[i], record
  end
end
return result
