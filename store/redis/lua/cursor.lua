#!lua flags=allow-oom
-- Stores a sink's cursor, if one is named, and notes on rejected items.
--
-- KEYS:   run, cursors (hash), noted (set), notes (list), loans (see cursorlease.lua), claim
-- ARGV:   sink or '', cursor, the caller's claim or ''; then the identity and the text of each note
-- Result: 0

if redis.call('EXISTS', KEYS[1]) == 0 then return redis.error_reply('GONE the run was deleted') end
local holder = redis.call('GET', KEYS[6])
if ARGV[3] ~= '' and holder and holder ~= ARGV[3] then return redis.error_reply('CLAIMED ' .. holder) end
if ARGV[1] ~= '' then
  redis.call('HSET', KEYS[2], ARGV[1], ARGV[2])
  redis.call('HDEL', KEYS[5], ARGV[1])
end
for i = 4, #ARGV, 2 do
  if redis.call('SADD', KEYS[3], ARGV[i]) == 1 then redis.call('RPUSH', KEYS[4], ARGV[i + 1]) end
end
return 0
