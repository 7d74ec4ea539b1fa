#!lua flags=no-writes
#include partition.lua
-- Says why hosts with queued pages may not get a request now.
--
-- KEYS:   as in partition.lua
-- ARGV:   how many hosts to look at
-- Result: how many hosts wait; then host, reason and pace of some

if S.closed > 0 then return {0} end
local soon = string.format('(%d', now)
local result = {call('ZCOUNT', READY, soon, '+inf')}
for _, name in ipairs(call('ZREVRANGEBYSCORE', READY, '+inf', soon, 'LIMIT', 0, arg())) do
  local h, lane = host(name)
  local free, gap = limits(h)
  local why, pace = 'delay', gap
  if h.hold > now and h.hold > h.start + gap then
    why, pace = h.why, h.hold - now
  elseif (lane.why or '') ~= '' and (lane.gap > delay or lane.most > 0 and free <= 0) then
    why = lane.why
  elseif h.start + gap <= now then
    why = 'per-host limit'
  end
  for _, value in ipairs({name, why, pace}) do result[#result + 1] = value end
end
return result
