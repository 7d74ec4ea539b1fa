#!lua
#include partition.lua
-- Adds pages and items, and stores results. If any result's lease is not current
-- it stores only the commit's number, so a call can be repeated after a lost reply.
--
-- KEYS:   as in partition.lua; then order (list of page keys), links (hash of
--         packed children), stale (set of pages whose links must be offered
--         again), collisions (set), samples (list), log and items (see log.lua),
--         writes (see audit.go), dropped (see dropped.lua)
-- ARGV:   counts (of results, pages, items, sums and links offered again; the
--         depth limit; the caps on out-of-scope pages, samples and dropped items;
--         how much of order the node has read); the numbers of the writer's last
--         confirmed commit and of this one, with its id; a dependency or ''; then
--         for each result: lease, numbers with lane and reason, record, links
--         for each page:   key, record
--         for each item:   id, type, entry
--         for each sum:    field of the tally, amount
--         for each page whose links were offered again: key, depth
-- Result: a report, whose own result has a list of the results that are not
--         current; then perhaps more keys of order, and how far they reach

local ORDER, LINKS, STALE, COLLISIONS, SAMPLES, LOG, ITEMS, WRITES, DROPPED = unpack(KEYS, 12)
local results, pages, items, sums, offered, maxDepth, maxOutOfScope, maxSamples, maxDropped, orderOffset =
  struct.unpack('>i4i4i4i4i4i4i4i4i4i8', arg())

local numbered, dependency = arg(), arg()
local confirmed, number, idAt = struct.unpack('>i8i8', numbered)
local writer = numbered:sub(idAt)
local last = tonumber(call('HGET', WRITES, '=' .. writer)) or 0
if last < confirmed then return redis.error_reply('BEHIND the partition has lost writes') end
if number > last and dependency ~= '' then
  call('HSET', WRITES, '=' .. writer, string.format('%d', number), '>' .. writer, dependency)
elseif number > last then
  call('HSET', WRITES, '=' .. writer, string.format('%d', number))
end

-- Only a node that has lost its leases can have anything for a closed run.
if S.closed == CLOSED and results == 0 then return finish({{}}) end

local leases, keys, records = {}, {}, nil
if results > 0 then
  for i = 1, results do
    leases[i] = ARGV[argAt + 4 * i - 3]
    keys[i] = leases[i]:sub(-16)
  end
  local lost = {}
  for i, current in ipairs(call('ZMSCORE', LEASES, unpack(leases))) do
    if not current then lost[#lost + 1] = i - 1 end
  end
  if #lost > 0 then return finish({lost}) end
  call('ZREM', LEASES, unpack(leases))
  -- Under a depth limit, a shorter path may have been found since the lease.
  records = maxDepth >= 0 and call('HMGET', PAGES, unpack(keys))
end

local function markStale(key) S.stale = S.stale + call('SADD', STALE, key) end

local written, deepest = {}, -1
for i = 1, results do
  local state, aux, depth, untried, after, lane, reason = struct.unpack('>c1Bi4Bi8sI2c0', ARGV[argAt + 2])
  local record, links, leasedDepth = ARGV[argAt + 3], ARGV[argAt + 4], depth
  argAt = argAt + 4
  if records then
    depth = struct.unpack('>i4', records[i], 3)
    record = record:sub(1, 2) .. records[i]:sub(3, 6) .. record:sub(7)
  end
  written[2 * i - 1], written[2 * i] = keys[i], record
  S.epoch, S.active = S.epoch + 1, S.active - (1 - aux)
  if state == 'q' then
    local place = newPlace(lane, STARTED, '\0\0\0\0\0\0\0\0', aux, keys[i])
    if after > 0 then
      call('ZADD', LATER, now + after, place)
      S.timerAt = min(S.timerAt, now + after)
    else
      enqueue(place)
    end
  else
    S.open, S.busy = S.open - 1, S.busy - 1
    count('q', '', aux, -1)
    count(state, reason, aux, 1)
    if untried == 1 then S.tried = S.tried - (1 - aux) else deepest = max(deepest, depth) end
    if state == 'd' and depth == 0 and aux == 0 then addTally('starts', 1) end
    if links ~= '' then
      call('HSET', LINKS, keys[i], links)
      if depth < leasedDepth then markStale(keys[i]) end
    end
  end
end
callBatched('HSET', PAGES, written)
if deepest > 0 and deepest > (tonumber(call('HGET', STATE, 'depth')) or 0) then call('HSET', STATE, 'depth', deepest) end

local function queue(key, record)
  local _, aux, _, _, priority, name = struct.unpack(HEAD .. 'c8s', record)
  S.epoch, S.open = S.epoch + 1, S.open + 1
  count('q', '', aux, 1)
  enqueue(newPlace(name, aux == 1 and AUX or FRESH, priority, aux, key), name)
end

-- lowerDepth sets the depth of a known page, if the new one is lower. A page that was
-- too deep may then be queued; one that is done offers its links again.
local function lowerDepth(key, record, depth)
  local state, aux, was, attempts, fixed, reason = split(record)
  if was <= depth then return end
  S.epoch = S.epoch + 1
  if state == 's' and reason == 'too deep' and depth <= maxDepth then
    count(state, reason, aux, -1)
    record = struct.pack(HEAD, 'q', aux, depth, 0) .. fixed .. outcome('', '')
    queue(key, record)
  else
    record = struct.pack(HEAD, state, aux, depth, attempts) .. record:sub(11)
  end
  call('HSET', PAGES, key, record)
  if state == 'd' and call('HEXISTS', LINKS, key) == 1 then markStale(key) end
  if state == 'd' and depth == 0 and aux == 0 then addTally('starts', 1) end
end

-- fetchNext returns the values in a hash of the next n keys, which are step arguments apart.
local function fetchNext(hash, n, step)
  local fields = {}
  for i = 1, n do fields[i] = ARGV[argAt + step * (i - 1) + 1] end
  return n > 0 and call('HMGET', hash, unpack(fields)) or fields
end

-- A page comes once in a call, at its least depth.
local added, new = {}, {}
for _, had in ipairs(fetchNext(PAGES, pages, 2)) do
  local key, record = ARGV[argAt + 1], ARGV[argAt + 2]
  argAt = argAt + 2
  if not had or maxDepth >= 0 then
    local reason = record:byte() ~= 113 and select(6, split(record)) -- 113 is "q"
    if had then
      if not reason or reason == 'too deep' then lowerDepth(key, had, (struct.unpack('>i4', record, 3))) end
    elseif reason == 'out of scope' and S.outOfScope >= maxOutOfScope then
      addTally('unlisted', 1)
    else
      local n = #added + 1
      added[n], new[2 * n - 1], new[2 * n] = key, key, record
      if reason then count(record:sub(1, 1), reason, record:byte(2), 1) else queue(key, record) end
      if reason == 'out of scope' then S.outOfScope = S.outOfScope + 1 end
    end
  end
end
callBatched('HSET', PAGES, new)

-- Sending a node the key of a page that another node added costs far less than
-- receiving that link from it. The more duplicates it sends, the more keys it gets.
local remoteKeys = ''
if maxDepth < 0 and pages > 0 and hasPeers() then
  local most = min(4 * results + 16 * (pages - #added), 2000)
  local unread = most > 0 and call('LRANGE', ORDER, orderOffset, orderOffset + most - 1) or {}
  remoteKeys, orderOffset = table.concat(unread), orderOffset + #unread + (#unread < most and #added or 0)
end
callBatched('RPUSH', ORDER, added)

-- An item that comes again from the same place on the same page is a duplicate,
-- whatever its data; from elsewhere and with other data it is a collision,
-- unless it has no origin.
local NO_ORIGIN = '\0\0\0\0\0\0\0\0'
local lines, entries, firsts = {}, {}, {}
for _, first in ipairs(fetchNext(ITEMS, items, 3)) do
  local id, kind, entry = ARGV[argAt + 1], ARGV[argAt + 2], ARGV[argAt + 3]
  argAt = argAt + 3
  first = first or firsts[id]
  if not first then
    local n = #lines + 1
    lines[n], entries[2 * n - 1], entries[2 * n], firsts[id] = struct.pack('>c16I4I8', id, #entry, now), id, entry, entry
    addTally('i' .. kind, 1)
  else
    local origin, digest, url = struct.unpack('>c8c8I4c0', entry)
    local firstOrigin, firstDigest, firstURL = struct.unpack('>c8c8I4c0', first)
    if origin ~= NO_ORIGIN and origin ~= firstOrigin and digest ~= firstDigest and call('SADD', COLLISIONS, origin) == 1 then
      addTally('collisions', 1)
      if call('LLEN', SAMPLES) < maxSamples then call('RPUSH', SAMPLES, id .. struct.pack('>I4c0', #url, url) .. firstURL) end
      if call('LLEN', DROPPED) < maxDropped then call('RPUSH', DROPPED, id .. struct.pack('>I4c0', #firstURL, firstURL) .. entry) end
    end
  end
end
callBatched('HSET', ITEMS, entries)
callBatched('RPUSH', LOG, lines)

for _ = 1, sums do call('HINCRBY', STATE, arg(), arg()) end

for _ = 1, offered do
  local key, depth = arg(), tonumber(arg())
  if struct.unpack('>i4', call('HGET', PAGES, key), 3) == depth then
    S.epoch = S.epoch + 1
    S.stale = S.stale - call('SREM', STALE, key)
  end
end
return finish({{}, remoteKeys, orderOffset})
