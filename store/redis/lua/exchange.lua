#!lua flags=allow-oom
#include partition.lua
-- Takes back turns, extends leases, does what time has made due, and leases pages.
--
-- KEYS:   as in partition.lua
-- ARGV:   request (how many pages, and the call's id, which starts each token);
--         then the errands, as errand.go packs them
-- Result: a report, whose own result lists the tokens that could not be extended

local want, id = struct.unpack('>i4c6', arg())

-- GRACE is how long a turn is left for a node or a run that is owed one.
local GRACE, BATCH = 50e3, 200
local RELEASE, EXTEND, LOOK, RECALL, ALIVE, LEAVE = 0, 1, 2, 3, 4, 5
local UNUSED, PUT_BACK, PACED, CUT_OFF, QUICK = 1, 2, 4, 8, 16
-- A host is busy with more than PLENTY of pages queued. SPARES is the most spare
-- leases for each turn; see spare.go. The bits are those of a token.
local PLENTY, SPARES, BUSY_BIT, SPARE_BIT = 200, 4, 0x8000, 0x4000
-- WIND_DOWN is how long a host is taken to go on with a request that was cut off.
local WIND_DOWN = 2e6

local function wakeOthers(name, h)
  for other, lane in pairs(h.lanes) do
    if other ~= run and lane.n > 0 and not lane.absent and limitsOf(other) then
      call('PUBLISH', channel, 'host ' .. other .. ' ' .. name)
    end
  end
end

-- Each node judges a host by its own answers, so for a while one node's looser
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
      local ends = bit.band(flags, CUT_OFF) > 0 and lane.turns[token]
      lane.turns[token], released[name] = ends and min(ends, now + WIND_DOWN) or nil, h
      if bit.band(flags, PACED) > 0 then
        setPace(lane, most, gap, paceWhy)
        lane.quick = bit.band(flags, QUICK) > 0 or nil
      end
      holdUntil(h, now + hold, holdWhy)
      if h.spared and hold + most + gap > 0 then
        h.spared = nil
        call('PUBLISH', channel, 'slow ' .. name)
      end
    end
    if bit.band(flags, PUT_BACK) > 0 and place ~= '' and call('ZREM', LEASES, token .. place) == 1 then
      endLease(place)
      enqueue(place)
    end
  elseif kind == LOOK then
    lane.absent = nil
  elseif kind == RECALL then
    recall(token:sub(1, 6))
  elseif kind == ALIVE then
    keepAlive()
    forgetIdle()
  elseif kind == LEAVE then
    line[node], S.told = nil, NEVER -- others may be leaving work for this node
    if flags > 0 then call('HSET', RUNS, run, struct.pack('>i8i8i8', perHost, delay, 0)) end
  end
end
for name, h in pairs(released) do wakeOthers(name, h) end

-- A lapsed lease counts as an attempt, so that a page that kills its node fails.
local function lapse(lease)
  local place = lease:sub(9)
  local _, class, aux, key = readPlace(place)
  local record = call('HGET', PAGES, key)
  local state, _, depth, attempts, fixed = split(record)
  call('ZREM', LEASES, lease)
  endLease(place)
  if attempts < maxLapses then
    call('HSET', PAGES, key, struct.pack(HEAD, state, aux, depth, attempts + 1) .. record:sub(11))
    return enqueue(place)
  end
  if class == UNDERWAY then S.busy = S.busy - 1 else S.tried = S.tried + (1 - aux) end
  S.open = S.open - 1
  count('q', '', aux, -1)
  count('f', 'lease expired', aux, 1)
  call('HSET', PAGES, key, struct.pack(HEAD, 'f', aux, depth, attempts + 1) .. fixed ..
    outcome('lease expired', 'the nodes that took it died or were cut off'))
end

if S.chore <= now then
  for _, lease in ipairs(call('ZRANGEBYSCORE', LEASES, '-inf', now, 'LIMIT', 0, BATCH)) do lapse(lease) end
  local due = call('ZRANGEBYSCORE', LATER, '-inf', now, 'LIMIT', 0, BATCH)
  each('ZREM', LATER, due)
  for _, place in ipairs(due) do enqueue(place) end
end

if want == 0 or S.closed > 0 then return finish(lost) end

local me = enter(id)
local fresh = allowance()
if S.parked > 0 and fresh > 0 then
  for _, name in ipairs(call('SPOP', PARKED, BATCH)) do host(name) end
  S.parked = call('SCARD', PARKED)
end

-- Nodes take turns when work is scarce: one that is ahead of a node that went
-- short leaves it whatever has been ready for less than GRACE.
local slack = delay > 0 and 0 or min(4 * perHost, 128)
local least, lead, needy = NEVER, 0, false
for name, other in pairs(line) do
  if other.seen < now - 20e6 then
    line[name] = nil
  elseif name ~= node then
    lead = max(lead, other.served)
    if other.short then least, needy = min(least, other.served), needy or other.seen > now - 1e6 end
  end
end
me.served = max(me.served, lead - 2 * slack - 2) -- a newcomer is not owed the past
local allowed = min(want, least + slack + 1 - me.served)
local yielding = allowed <= 0

-- owed reports whether another run should have a host's next turn.
local function owed(name, h, lane)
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
if yielding and #names > 0 then -- those who were owed did not come
  for _, other in pairs(line) do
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
    if #names < allowed and not listed[name] and lane.n > 0 and turnAt(hosts[name], lane) == now then names[#names + 1] = name end
  end
end

-- mayHaveSpares reports whether nothing but the number of its turns limits a host.
local function mayHaveSpares(h, lane, gap)
  return others() and lane.quick and lane.n > PLENTY and gap == 0 and lane.most == 0 and not next(h.lanes, (next(h.lanes)))
end

local parked = {}
for i, name in ipairs(names) do
  local h, lane = host(name)
  local room, gap = limits(h)
  local share = math.ceil((allowed - #leased) / (#names - i + 1))
  if gap > 0 then room = min(room, 1) end
  lane.absent = nil
  if room > 0 and share > 0 and max(h.hold, h.visit, h.start + gap) <= now and not (room <= share and owed(name, h, lane)) then
    local taken, turns, busy = {}, min(room, share), lane.n > PLENTY and BUSY_BIT or 0
    local pages = turns
    if mayHaveSpares(h, lane, gap) then
      pages = min(turns * (1 + SPARES), math.ceil((want - #leased) / (#names - i + 1)))
      -- Spares do as well as turns, which a node that has just gone short has more need of.
      if needy then turns = min(turns, max(math.ceil(pages / SPARES), math.ceil(room / 2))) end
      h.spared = h.spared or pages > turns
    end
    for n, place in ipairs(call('ZRANGEBYLEX', QUEUE, '[' .. name .. '\0', '(' .. name .. '\1', 'LIMIT', '0', pages)) do
      local class = place:sub(-32, -32)
      if class ~= UNDERWAY and fresh <= 0 then
        parked[name], S.parked = true, S.parked + call('SADD', PARKED, name)
        break
      end
      if class == FRESH then fresh = fresh - 1 end
      local token = struct.pack('>c6I2', id, #leased + busy + (n > turns and SPARE_BIT or 0))
      if n <= turns then startTurn(h, lane, token) end
      startLease(token, place)
      taken[#taken + 1] = place
    end
    each('ZREM', QUEUE, taken)
    lane.n = lane.n - #taken
    for _, any in pairs(h.lanes) do any.yields = nil end
  end
end

me.served, me.short, me.yielded = me.served + #leased, #leased < want or nil, yielding or nil
for _, other in pairs(line) do
  -- A node that stood back is called as soon as it is its turn.
  if other.yielded and other.served < me.served - slack then other.yielded, S.told = nil, NEVER end
end
return finish(lost, yielding and GRACE or 0, parked)
