#!lua flags=allow-oom
#include partition.lua
-- Leases the next page of a cross-partition lane, if the caller has a slot at its
-- host. Otherwise it postpones the lane.
--
-- KEYS:   as in partition.lua
-- ARGV:   lane, token, the time to wait (0 with a slot)
-- Result: a report

local name, token, wait = arg(), arg(), tonumber(arg())
if wait == 0 then
  beginCall(token:sub(1, 6))
  storeQueued()
end
local places = call('ZRANGEBYLEX', QUEUE, '[' .. name .. '\0', '(' .. name .. '\1', 'LIMIT', 0, 2)
if wait == 0 and S.closed == 0 and #places > 0 then
  local place = table.remove(places, 1)
  call('ZREM', QUEUE, place)
  startLease(token, place)
end
if #places > 0 then call('ZADD', CROSS, now + wait, name) else call('ZREM', CROSS, name) end
S.timerAt = now
return finish()
