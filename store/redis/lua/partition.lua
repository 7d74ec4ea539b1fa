-- The start of every script that changes a run's pages in one partition.
--
-- KEYS, shared by all runs:
--   hosts   hash   host -> its slots, its hold, and a lane for each run
--   idle    zset   hosts with nothing queued, by when they can be removed
--   runs    hash   run -> its limits, and until when it counts as alive
-- KEYS of the run:
--   state   hash   the counters in S, the policy, the nodes' shares (field "line"), and the tally
--   pages   hash   page key -> record
--   queue   zset   places, all with score 0 and so in lexical order
--   ready   zset   hosts with queued pages, by when they may get a request
--   later   zset   places of retries, by when they are due
--   leases  zset   token .. place, by when the lease expires
--   abroad  zset   as ready, for hops to hosts in other partitions (CROSS)
--   parked  set    hosts that wait for quota (a share of MaxPages)
-- ARGV: channel, run, partition, node, a header (the length of a lease, the version of
-- the run's values that the node has); the script's own follow.
--
-- A place is a page's entry in the queue:
-- lane, NUL, class, priority (8), sequence (6), aux (1), page key (16).
-- A lane is a host, after a byte 1 if it is in another partition. record.go has the
-- layout of a record. Times are microseconds on the server's clock.
--
-- The following tables are stored with cmsgpack, so their field names are fixed.
--
-- A host (h):
--   lanes          run -> lane
--   start          when the last slot began
--   last, before   that slot's token and the previous start, to undo an unused slot
--   hold, why      no slot is given before this time, and the reason
--   rest, restFor  when the delay of a run that has left the host ends, and that run
--   visit          until this time the next slot is kept for slot.lua or reserve.lua
--   reserved       the token of the slot that is a reservation; no other starts while it lasts
--   spared         some node may have prefetched leases for it
-- A lane, which is one run's use of a host:
--   n              pages queued
--   turns          its slots: token -> when the slot expires
--   served         when it last got a slot
--   most, gap, why its pace: concurrent requests (0 for no limit), delay, and the reason
--   by, keep       the node that set the pace, and until when no other may loosen it
--   quick          its last request was quick
--   yields         until this time it leaves the next slot to another run
--   absent         it did not take a slot that was left to it
-- A node's share:
--   served         leases that it has had
--   call, seen     the ID and time of its last request for leases
--   short          it got fewer leases than it asked for
--   yielded        it left work to other nodes

local HOSTS, IDLE, RUNS, STATE, PAGES, QUEUE, READY, LATER, LEASES, CROSS, PARKED = unpack(KEYS)
local channel, run, partition, node = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local leaseTime, values = struct.unpack('>i8i8', ARGV[5])
local call, min, max = redis.call, math.min, math.max

local STARTED, AUX, FRESH = '0', '1', '2'
local HEAD, COUNTERS = '>c1Bi4i4', '>i8i8i8i8i8i8i8i8i8i8i8i8i8i8'
local CLOSING, CLOSED = 1, 2
local NEVER = 2 ^ 53

local stored = call('HMGET', STATE, 'n', 'line', 'policy')
if not stored[1] then return redis.error_reply('GONE the run was deleted') end
local clock = call('TIME')
local now = clock[1] * 1e6 + clock[2]

-- state.go says what the counters mean.
local S = {}
S.epoch, S.open, S.busy, S.tried, S.stale, S.active, S.seq, S.values, S.timerAt, S.wakeBy, S.parked, S.outOfScope, S.quota, S.closed =
  struct.unpack(COUNTERS, stored[1])
S.values = max(S.values, values)
local nodes = stored[2] and cmsgpack.unpack(stored[2]) or {}

-- hasPeers reports whether any other node has asked for leases recently.
local function hasPeers() return next(nodes) and (next(nodes) ~= node or next(nodes, node)) end

local perHost, delay, slowStart, maxPages, maxExpiries = 1, 0, 0, 0, 0
local function usePolicy(packed) perHost, delay, slowStart, maxPages, maxExpiries = struct.unpack('>i8i8i8i8i8', packed) end
if stored[3] then usePolicy(stored[3]) end

-- keepAlive keeps the run's limits in force for other runs. A node with a short
-- lease does not shorten the time that another node has set.
local function keepAlive()
  local packed = call('HGET', RUNS, run)
  local aliveUntil = packed and (select(3, struct.unpack('>i8i8i8', packed))) or 0
  call('HSET', RUNS, run, struct.pack('>i8i8i8', perHost, delay, math.max(aliveUntil, now + leaseTime)))
end

-- quotaLeft returns how many more new pages this partition may try.
local function quotaLeft()
  if maxPages == 0 then return NEVER end
  return (partition == '0' and maxPages or 0) + S.quota - S.tried
end

local function mayBeDrained() return S.busy == 0 and S.stale == 0 and (S.open == 0 or maxPages > 0) end
local wasDrained, firstEpoch = mayBeDrained(), S.epoch

local argAt = 5
local function arg()
  argAt = argAt + 1
  return ARGV[argAt]
end

-- callBatched runs a command on slices of args that are small enough for unpack.
local function callBatched(command, key, args)
  for i = 1, #args, 2000 do call(command, key, unpack(args, i, min(i + 1999, #args))) end
end

local function earliest(key)
  local head = call('ZRANGE', key, '0', '0', 'WITHSCORES')
  return tonumber(head[2]) or NEVER, head[1]
end

local tally = {}
local function addTally(field, n) tally[field] = (tally[field] or 0) + n end

-- count tallies pages. An auxiliary page counts only if it fails.
local function count(state, reason, aux, n)
  if aux == 0 or state == 'f' then
    local field = 'p' .. state .. reason
    tally[field] = (tally[field] or 0) + n
  end
end

-- split returns a record's head, the part that never changes, and its reason.
local function split(record)
  local state, aux, depth, attempts, _, _, _, last = struct.unpack(HEAD .. 'c8sI4c0', record)
  return state, aux, depth, attempts, record:sub(11, last - 1), (struct.unpack('>I2c0', record, last))
end

-- outcome returns the end of a record that has only a reason and a detail.
local function outcome(reason, detail)
  return struct.pack('>I2c0', #reason, reason) .. '\0\0\0\0' .. detail
end

local function newPlace(lane, class, priority, aux, key)
  S.seq = S.seq + 1
  return struct.pack('>sc1c8I6Bc16', lane, class, priority, S.seq, aux, key)
end

-- readPlace returns a place's lane, class, aux and key.
local function readPlace(place) return place:sub(1, -34), place:sub(-32, -32), place:byte(-17), place:sub(-16) end

-- host returns a host and this run's lane there. finish stores them.
local hosts, touched = {}, {}
local function host(name)
  local h = hosts[name]
  if not h then
    local packed = call('HGET', HOSTS, name)
    h = packed and cmsgpack.unpack(packed) or {start = 0, hold = 0, visit = 0, lanes = {}}
    h.lanes[run] = h.lanes[run] or {n = 0, turns = {}, served = 0, most = slowStart, gap = 0}
    hosts[name], touched[#touched + 1] = h, name
  end
  return h, h.lanes[run]
end

-- limitsOf returns a run's limits, or nothing if no node works on it.
local function limitsOf(id)
  if id == run then return perHost, delay end
  local packed = call('HGET', RUNS, id)
  if not packed then return end
  local most, gap, alive = struct.unpack('>i8i8i8', packed)
  if alive > now then return most, gap end
end

-- limits returns, by the strictest of the runs on a host, how many slots are free,
-- the delay between requests, and when the first slot expires.
local function limits(h)
  local free, gap, inUse, expiry, reserved = NEVER, 0, 0, NEVER, nil
  for id, lane in pairs(h.lanes) do
    for token, ends in pairs(lane.turns) do
      if ends <= now then
        lane.turns[token] = nil
      else
        if token == h.reserved then reserved = token end
        inUse = inUse + 1
        if ends < expiry then expiry = ends end
      end
    end
    local most, least = limitsOf(id)
    if most and (id == run or lane.n > 0 or next(lane.turns)) then
      free, gap = min(free, most, lane.most > 0 and lane.most or most), max(gap, least, lane.gap)
    end
  end
  if (h.rest or 0) > now then
    local _, least = limitsOf(h.restFor)
    gap = max(gap, least or 0)
  end
  h.reserved = reserved
  return reserved and 0 or free - inUse, gap, expiry
end

local function startSlot(h, lane, token)
  lane.turns[token], lane.served = now + leaseTime, now
  h.last, h.before, h.start = token, h.start, now
end

local function holdUntil(h, time, why)
  if time > h.hold and time > now then h.hold, h.why = time, why end
end

local queued = {}
local function enqueue(place, name)
  local n = #queued
  queued[n + 1], queued[n + 2] = '0', place
  name = name or place:sub(1, -34)
  if name:byte() == 1 then
    call('ZADD', CROSS, 'NX', now, name)
    S.timerAt = min(S.timerAt, now)
  else
    local _, lane = host(name)
    lane.n = lane.n + 1
  end
end

-- endLease accounts for a lease that has left LEASES, as if it had never been given.
local function endLease(place)
  local _, class, aux = readPlace(place)
  S.epoch, S.active = S.epoch + 1, S.active - (1 - aux)
  if class ~= STARTED then S.busy, S.tried = S.busy - 1, S.tried - (1 - aux) end
end

local leased = {}
local function startLease(token, place)
  local class, aux = place:sub(-32, -32), place:byte(-17)
  S.epoch, S.active, S.timerAt = S.epoch + 1, S.active + (1 - aux), min(S.timerAt, now + leaseTime)
  if class ~= STARTED then S.busy, S.tried = S.busy + 1, S.tried + (1 - aux) end
  leased[#leased + 1] = token .. place
end

-- undoCall undoes the leases of a call whose reply never reached its node.
local function undoCall(id)
  for _, lease in ipairs(call('ZRANGE', LEASES, '0', '-1')) do
    if lease:sub(1, 6) == id then
      local place = lease:sub(9)
      local name = readPlace(place)
      call('ZREM', LEASES, lease)
      endLease(place)
      enqueue(place)
      if name:byte() ~= 1 then select(2, host(name)).turns[lease:sub(1, 8)] = nil end
    end
  end
end

-- beginCall returns the node's share, for a call that may lease. If the call is a
-- repeat, it first undoes the earlier one.
local function beginCall(id)
  local me = nodes[node] or {served = 0}
  if me.call == id then undoCall(id) end
  nodes[node], me.call, me.seen = me, id, now
  return me
end

-- nextSlotAt returns when to check a host again. With a long delay that is early,
-- because the limits may change in the meantime.
local function nextSlotAt(h, lane)
  local free, gap, expiry = limits(h)
  local at = max(now, h.hold, h.visit, min(h.start + gap, now + 10e6), lane.yields or 0)
  return free > 0 and at or max(at, expiry)
end

-- schedule gives a host its time in READY, and stores it.
local function schedule(name, h, parked)
  local lane = h.lanes[run]
  if lane.n > 0 and not parked then
    local at = nextSlotAt(h, lane)
    -- A host that was ready keeps its place until it is served.
    local score = string.format('%d', at)
    if at == now and lane.served < now then call('ZADD', READY, 'LT', score, name) else call('ZADD', READY, score, name) end
  else
    call('ZREM', READY, name)
  end
  if lane.n == 0 then
    limits(h) -- it removes the slots that have expired
    if not next(lane.turns) and h.visit <= now then
      -- Both delays outlive the lane. The run's own is no hold, since it may be lowered.
      holdUntil(h, h.start + lane.gap, lane.why or 'delay')
      if h.start + delay > max(now, h.rest or 0) then h.rest, h.restFor = h.start + delay, run end
      h.lanes[run] = nil
    end
    local keepUntil = max(h.hold, h.rest or 0)
    if not next(h.lanes) and keepUntil <= now then
      call('ZREM', IDLE, name)
      return call('HDEL', HOSTS, name)
    end
    call('ZADD', IDLE, max(keepUntil, h.visit, next(h.lanes) and now + leaseTime or 0), name)
  end
  call('HSET', HOSTS, name, cmsgpack.pack(h))
end

local function storeQueued()
  callBatched('ZADD', QUEUE, queued)
  queued = {}
end

-- pruneIdle removes some of the hosts that no run uses.
local function pruneIdle()
  local names = call('ZRANGEBYSCORE', IDLE, '-inf', now, 'LIMIT', '0', '2000')
  callBatched('ZREM', IDLE, names)
  for _, name in ipairs(names) do
    local packed = not hosts[name] and call('HGET', HOSTS, name)
    if packed then
      local h = cmsgpack.unpack(packed)
      limits(h)
      local used = max(h.hold, h.rest or 0) > now
      for _, lane in pairs(h.lanes) do used = used or lane.n > 0 or next(lane.turns) end
      if not used then call('HDEL', HOSTS, name) end
    end
  end
end

-- finish stores everything, wakes the nodes that would sleep too long, and returns
-- a report: the counters, the time until a lease may be had (plus extraWait), a
-- cross-partition lane that is due, the script's own result, and each new lease with
-- its record.
local function finish(result, extraWait, parked)
  storeQueued()
  for _, name in ipairs(touched) do schedule(name, hosts[name], parked and parked[name]) end
  local at, crossLane = earliest(READY), nil
  if S.timerAt <= now then
    local due, lane = earliest(CROSS)
    S.timerAt = min(due, (earliest(LATER)), (earliest(LEASES)), #leased > 0 and now + leaseTime or NEVER)
    crossLane = due <= now and lane
  end
  if S.parked > 0 and quotaLeft() > 0 then at = now end
  local report = {'', min(at + (extraWait or 0), S.timerAt) - now, crossLane or '', result or 0}
  at = S.stale > 0 and now or max(now, min(at, S.timerAt))

  if #leased > 0 then
    local entries, keys, ends = {}, {}, string.format('%d', now + leaseTime)
    for i, lease in ipairs(leased) do entries[2 * i - 1], entries[2 * i], keys[i] = ends, lease, lease:sub(-16) end
    callBatched('ZADD', LEASES, entries)
    for i, record in ipairs(call('HMGET', PAGES, unpack(keys))) do report[3 + 2 * i], report[4 + 2 * i] = leased[i], record end
  end

  if mayBeDrained() and S.epoch ~= firstEpoch and (not wasDrained or S.open == 0) then at, S.wakeBy = now, NEVER end
  if hasPeers() and at < S.wakeBy then
    call('PUBLISH', channel, string.format('wake %s %s %s %d', run, node, partition, at - now))
  end
  S.wakeBy = at

  for field, n in pairs(tally) do
    if n ~= 0 then call('HINCRBY', STATE, field, string.format('%d', n)) end
  end
  report[1] = struct.pack(COUNTERS,
    S.epoch, S.open, S.busy, S.tried, S.stale, S.active, S.seq, S.values, S.timerAt, S.wakeBy, S.parked, S.outOfScope, S.quota, S.closed)
  call('HSET', STATE, 'line', cmsgpack.pack(nodes), 'n', report[1])
  return report
end
