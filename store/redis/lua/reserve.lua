#!lua flags=allow-oom
#include partition.lua
-- Reserves the next start at a host, whether or not a slot is free. The reservation is
-- kept as a slot, so it is renewed, released and expires like one. While it cannot be
-- had, leases are kept away as in slot.lua.
--
-- KEYS:   as in partition.lua
-- ARGV:   host, token
-- Result: a report, whose own result is the time to wait before asking again, or 0, and
--         the host's delay. If that is 0 too, nothing is reserved.

local POLL = 20e3
local name, token = arg(), arg()
local h, lane = host(name)
local _, gap = limits(h)
if lane.turns[token] then return finish({0, max(gap, 1)}) end
local at = max(h.hold, h.start + gap)
if at <= now and not h.reserved then
  if gap > 0 then
    startSlot(h, lane, token)
    h.reserved = token
  end
  h.visit = 0
  return finish({0, gap})
end
local wait = min(max(at - now, h.reserved and POLL or 1), 1e6)
h.visit = max(h.visit, now + wait + 5 * POLL)
return finish({wait, gap})
