#!lua flags=allow-oom
#include partition.lua
-- Leases the next page of a lane abroad, whose host has given the caller a turn;
-- or puts the lane off, if it has not.
--
-- KEYS:   as in partition.lua
-- ARGV:   lane, token, the time to wait (0 with a turn)
-- Result: a report

local name, token, wait = arg(), arg(), tonumber(arg())
if wait == 0 then
  enter(token:sub(1, 6))
  storeQueued()
end
local places = call('ZRANGEBYLEX', QUEUE, '[' .. name .. '\0', '(' .. name .. '\1', 'LIMIT', 0, 2)
if wait == 0 and S.closed == 0 and #places > 0 then
  local place = table.remove(places, 1)
  call('ZREM', QUEUE, place)
  startLease(token, place)
end
if #places > 0 then call('ZADD', ABROAD, now + wait, name) else call('ZREM', ABROAD, name) end
S.chore = now
return finish()
