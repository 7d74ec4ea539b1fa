#!lua flags=allow-oom
-- Marks a run that has lost writes, and stops it unless it has been published.
-- move.lua never changes the state of a marked run.
--
-- KEYS:   run
-- ARGV:   channel, run, reason
-- Result: 0

local state = redis.call('HGET', KEYS[1], 'state')
if not state then return redis.error_reply('GONE the run was deleted') end
if redis.call('HSETNX', KEYS[1], 'lost', 1) == 1 and state ~= 'finished' then
  local clock = redis.call('TIME')
  redis.call('HSET', KEYS[1], 'state', 'stopped', 'reason', ARGV[3], 'ended', string.format('%d', clock[1] * 1e6 + clock[2]))
  redis.call('PUBLISH', ARGV[1], 'state ' .. ARGV[2])
end
return 0
