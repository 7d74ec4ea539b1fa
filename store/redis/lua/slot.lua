#!lua flags=allow-oom
#include partition.lua
-- Takes a slot at a host, without a page of this partition. If none is free, it
-- reserves the next one for a moment, so that no lease takes it.
--
-- KEYS:   as in partition.lua
-- ARGV:   host, token
-- Result: a report, whose own result is 0 or the time to wait before asking again

local POLL = 20e3
local name, token = arg(), arg()
local h, lane = host(name)
if lane.turns[token] then return finish(0) end
local free, gap = limits(h)
local at = max(h.hold, h.start + gap)
if free > 0 and at <= now then
  startSlot(h, lane, token)
  h.visit = 0
  return finish(0)
end
local wait = min(max(at - now, free > 0 and 1 or POLL), 1e6)
h.visit = max(h.visit, now + wait + 5 * POLL)
return finish(wait)
