#!lua flags=allow-oom
#include partition.lua
-- Stops all leasing. Given a reason, it also skips or fails a batch of the pages that
-- have no outcome, leased or not. frontier.Queue.SkipRest says which fail.
--
-- KEYS:   as in partition.lua
-- ARGV:   reason or ''
-- Result: a report

local reason = arg()
S.closed, S.wakeBy, S.timerAt = max(S.closed, reason == '' and CLOSING or CLOSED), NEVER, now
if reason == '' then return finish() end

local OUTAGE = 'not answering' -- frontier.WaitOutage

local function failing(name)
  if reason ~= 'max time' or name:byte() == 1 then return false end
  local h, lane = host(name)
  return lane.why == OUTAGE or h.hold > now and h.why == OUTAGE
end

for _, from in ipairs({LEASES, LATER, QUEUE}) do
  local places = call('ZRANGE', from, 0, 500)
  callBatched('ZREM', from, places)
  for _, place in ipairs(places) do
    if from == LEASES then
      place = place:sub(9)
      endLease(place)
    end
    local name, class, aux, key = readPlace(place)
    local record = call('HGET', PAGES, key)
    local _, _, depth, attempts, fixed, was = split(record)
    local failure = was ~= '' and was or failing(name) and OUTAGE or from == LEASES and reason
    local state, why = failure and 'f' or 's', failure or reason
    call('HSET', PAGES, key, struct.pack(HEAD, state, aux, depth, attempts) .. fixed ..
      struct.pack('>I2c0', #why, why) .. record:sub(13 + #fixed + #was))
    count('q', '', aux, -1)
    count(state, why, aux, 1)
    S.epoch, S.open, S.busy = S.epoch + 1, S.open - 1, S.busy - (class == STARTED and 1 or 0)
    if from == QUEUE and name:byte() ~= 1 then
      local _, lane = host(name)
      lane.n = lane.n - 1
    end
  end
end
return finish()
