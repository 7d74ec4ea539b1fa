#!lua flags=allow-oom
-- Sets one of a run's values, optionally only if it has the expected value.
--
-- KEYS:   state, values
-- ARGV:   key, value, and optionally the value expected
-- Result: nothing if it was set, or else the value that is there

if redis.call('EXISTS', KEYS[1]) == 0 then return redis.error_reply('GONE the run was deleted') end
if ARGV[3] then
  local found = redis.call('HGET', KEYS[2], ARGV[1]) or ''
  if found ~= ARGV[3] and found ~= ARGV[2] then return {found} end
end
redis.call('HSET', KEYS[2], ARGV[1], ARGV[2])
return {}
