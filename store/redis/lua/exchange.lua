#!lua flags=allow-oom
#include partition.lua
-- Releases slots, extends leases, handles expiries and due retries, and leases pages.
--
-- KEYS:   as in partition.lua
-- ARGV:   request (how many pages, and the call's id, which starts each token);
--         then the operations, as op.go packs them
-- Result: a report, whose own result lists the tokens that could not be extended

local want, id = struct.unpack('>i4c6', arg())

-- GRACE is how long a slot is reserved for the node or run that is next.
local GRACE, BATCH = 50e3, 200
local RELEASE, EXTEND, RESCHEDULE, UNDO, KEEP_ALIVE, LEAVE = 0, 1, 2, 3, 4, 5
local UNUSED, PUT_BACK, PACED, CUT_OFF, QUICK = 1, 2, 4, 8, 16
-- A host has a backlog if more than BACKLOG pages are queued. PREFETCH is the most
-- prefetched leases for each slot; see prefetch.go. The bits are those of a token.
local BACKLOG, PREFETCH, BACKLOG_BIT, PREFETCH_BIT = 200, 4, 0x8000, 0x4000
-- CUT_OFF_TIME is how long a host is assumed to keep working on a request that was cut off.
local CUT_OFF_TIME = 2e6

local function wakeOthers(name, h)
  for other, lane in pairs(h.lanes) do
    if other ~= run and lane.n > 0 and not lane.absent and limitsOf(other) then
      call('PUBLISH', channel, 'host ' .. other .. ' ' .. name)
    end
  end
end

-- Each node sets a pace from its own responses, so for a while one node's looser
-- pace does not replace another's stricter one.
local function setPace(lane, most, gap, why)
  local looser = gap < lane.gap or lane.most > 0 and (most == 0 or most > lane.most)
  if looser and lane.by and lane.by ~= node and now < lane.keep then return end
  lane.most, lane.gap, lane.why, lane.by, lane.keep = most, gap, nil, nil, nil
  if most > 0 or gap > 0 then lane.why, lane.by, lane.keep = why, node, now + 4 * gap + 500e3 end
end

local released, lost = {}, {}
while argAt < #ARGV do
  local kind, flags, token, hold, most, gap, name, holdWhy, paceWhy, place = struct.unpack('>BBc8i8i8i8sssI2c0', arg())
  local h, lane
  if name ~= '' then h, lane = host(name) end
  if kind == EXTEND then
    if place ~= '' and call('ZADD', LEASES, 'XX', 'CH', now + leaseTime, token .. place) == 0
      and not call('ZSCORE', LEASES, token .. place) then
      lost[#lost + 1] = token
    end
    if h and lane.turns[token] then lane.turns[token] = now + leaseTime end
  elseif kind == RELEASE then
    if h then
      if lane.turns[token] and bit.band(flags, UNUSED) > 0 and h.last == token then h.start = h.before end
      if h.reserved == token then h.reserved, h.start = nil, now end
      local ends = bit.band(flags, CUT_OFF) > 0 and lane.turns[token]
      lane.turns[token], released[name] = ends and min(ends, now + CUT_OFF_TIME) or nil, h
      if bit.band(flags, PACED) > 0 then
        setPace(lane, most, gap, paceWhy)
        lane.quick = bit.band(flags, QUICK) > 0 or nil
      end
      if holdWhy == 'delay' then -- the request was late, so it counts as begun later
        h.start = max(h.start, min(now, now + hold - delay))
      else
        holdUntil(h, now + hold, holdWhy)
      end
      if h.spared and hold + most + gap > 0 then
        h.spared = nil
        call('PUBLISH', channel, 'slow ' .. name)
      end
    end
    if bit.band(flags, PUT_BACK) > 0 and place ~= '' and call('ZREM', LEASES, token .. place) == 1 then
      endLease(place)
      enqueue(place)
    end
  elseif kind == RESCHEDULE then
    lane.absent = nil
  elseif kind == UNDO then
    undoCall(token:sub(1, 6))
  elseif kind == KEEP_ALIVE then
    keepAlive()
    pruneIdle()
  elseif kind == LEAVE then
    nodes[node], S.wakeBy = nil, NEVER -- others may be leaving work for this node
    if flags > 0 then call('HSET', RUNS, run, struct.pack('>i8i8i8', perHost, delay, 0)) end
  end
end
for name, h in pairs(released) do wakeOthers(name, h) end

-- An expired lease counts as an attempt, so that a page that kills its node fails.
local function expire(lease)
  local place = lease:sub(9)
  local _, class, aux, key = readPlace(place)
  local record = call('HGET', PAGES, key)
  local state, _, depth, attempts, fixed = split(record)
  call('ZREM', LEASES, lease)
  endLease(place)
  if attempts < maxExpiries then
    call('HSET', PAGES, key, struct.pack(HEAD, state, aux, depth, attempts + 1) .. record:sub(11))
    return enqueue(place)
  end
  if class == STARTED then S.busy = S.busy - 1 else S.tried = S.tried + (1 - aux) end
  S.open = S.open - 1
  count('q', '', aux, -1)
  count('f', 'lease expired', aux, 1)
  call('HSET', PAGES, key, struct.pack(HEAD, 'f', aux, depth, attempts + 1) .. fixed ..
    outcome('lease expired', 'the nodes that took it died or were cut off'))
end

if S.timerAt <= now then
  for _, lease in ipairs(call('ZRANGEBYSCORE', LEASES, '-inf', now, 'LIMIT', 0, BATCH)) do expire(lease) end
  local due = call('ZRANGEBYSCORE', LATER, '-inf', now, 'LIMIT', 0, BATCH)
  callBatched('ZREM', LATER, due)
  for _, place in ipairs(due) do enqueue(place) end
end

if want == 0 or S.closed > 0 then return finish(lost) end

local me = beginCall(id)
local fresh = quotaLeft()
if S.parked > 0 and fresh > 0 then
  for _, name in ipairs(call('SPOP', PARKED, BATCH)) do host(name) end
  S.parked = call('SCARD', PARKED)
end

-- Scarce work is shared fairly. If another node got fewer leases than it asked for
-- and has had fewer in total, this one skips hosts that became ready within GRACE.
local slack = delay > 0 and 0 or min(4 * perHost, 128)
local least, lead, peerIsShort = NEVER, 0, false
for name, other in pairs(nodes) do
  if other.seen < now - 20e6 then
    nodes[name] = nil
  elseif name ~= node then
    lead = max(lead, other.served)
    if other.short then least, peerIsShort = min(least, other.served), peerIsShort or other.seen > now - 1e6 end
  end
end
me.served = max(me.served, lead - 2 * slack - 2) -- a new node does not catch up from zero
local allowed = min(want, least + slack + 1 - me.served)
local yielding = allowed <= 0

-- otherRunIsNext reports whether another run should get a host's next slot.
local function otherRunIsNext(name, h, lane)
  for which, other in pairs(h.lanes) do
    if other.n > 0 and not other.absent and other.served < lane.served and limitsOf(which) then
      if not lane.yields then
        lane.yields = now + GRACE
        wakeOthers(name, h)
      end
      if lane.yields > now then return true end
      other.absent = true
    end
  end
end

storeQueued()
local names = call('ZRANGEBYSCORE', READY, '-inf', yielding and now - GRACE or now, 'LIMIT', '0', yielding and want or allowed)
if yielding and #names > 0 then -- the other nodes did not take them
  for _, other in pairs(nodes) do
    if other.served < me.served - slack then other.short = nil end
  end
  allowed, yielding = want, false
end
-- The hosts that this call has freed are not in READY yet, and come last.
if #names < allowed then
  local listed = {}
  for _, name in ipairs(names) do listed[name] = true end
  for _, name in ipairs(touched) do
    local lane = hosts[name].lanes[run]
    if #names < allowed and not listed[name] and lane.n > 0 and nextSlotAt(hosts[name], lane) == now then names[#names + 1] = name end
  end
end

-- mayPrefetch reports whether a host is limited only by its number of slots.
local function mayPrefetch(h, lane, gap)
  return hasPeers() and lane.quick and lane.n > BACKLOG and gap == 0 and lane.most == 0 and not next(h.lanes, (next(h.lanes)))
end

local parked = {}
for i, name in ipairs(names) do
  local h, lane = host(name)
  local free, gap = limits(h)
  local share = math.ceil((allowed - #leased) / (#names - i + 1))
  if gap > 0 then free = min(free, 1) end
  lane.absent = nil
  if free > 0 and share > 0 and max(h.hold, h.visit, h.start + gap) <= now and not (free <= share and otherRunIsNext(name, h, lane)) then
    local taken, slots, backlog = {}, min(free, share), lane.n > BACKLOG and BACKLOG_BIT or 0
    local pages = slots
    if mayPrefetch(h, lane, gap) then
      pages = min(slots * (1 + PREFETCH), math.ceil((want - #leased) / (#names - i + 1)))
      -- Prefetched leases keep this node busy, so leave slots to a node that needs them.
      if peerIsShort then slots = min(slots, max(math.ceil(pages / PREFETCH), math.ceil(free / 2))) end
      h.spared = h.spared or pages > slots
    end
    for n, place in ipairs(call('ZRANGEBYLEX', QUEUE, '[' .. name .. '\0', '(' .. name .. '\1', 'LIMIT', '0', pages)) do
      local class = place:sub(-32, -32)
      if class ~= STARTED and fresh <= 0 then
        parked[name] = true
        S.parked = S.parked + call('SADD', PARKED, name)
        break
      end
      if class == FRESH then fresh = fresh - 1 end
      local token = struct.pack('>c6I2', id, #leased + backlog + (n > slots and PREFETCH_BIT or 0))
      if n <= slots then startSlot(h, lane, token) end
      startLease(token, place)
      taken[#taken + 1] = place
    end
    callBatched('ZREM', QUEUE, taken)
    lane.n = lane.n - #taken
    for _, any in pairs(h.lanes) do any.yields = nil end
  end
end

me.served, me.short, me.yielded = me.served + #leased, #leased < want or nil, yielding or nil
for _, other in pairs(nodes) do
  -- Wake a node that yielded as soon as it is next.
  if other.yielded and other.served < me.served - slack then other.yielded, S.wakeBy = nil, NEVER end
end
return finish(lost, yielding and GRACE or 0, parked)
