#!lua flags=allow-oom
#include partition.lua
-- Removes a deleted run from a batch of its hosts. When no host is left, it
-- removes the run's keys.
--
-- KEYS:   as in partition.lua, then the run's other keys
-- Result: 1 if there is more to do

local names = call('ZRANGE', READY, 0, 500)
if #names == 0 then names = call('SPOP', PARKED, 500) end
for _, name in ipairs(names) do
  local h, lane = host(name)
  lane.n, lane.turns, h.visit = 0, {}, 0
end
S.closed = CLOSED
finish()
if #names > 0 then return 1 end

call('UNLINK', unpack(KEYS, 4))
call('HDEL', RUNS, run)
pruneIdle()
if call('EXISTS', RUNS) == 0 then
  -- No run is left to prune the hosts, so they expire when the last hold has ended.
  local last = tonumber(call('ZRANGE', IDLE, -1, -1, 'WITHSCORES')[2]) or 0
  for _, key in ipairs({HOSTS, IDLE}) do call('PEXPIREAT', key, math.ceil(last / 1e3)) end
end
return 0
