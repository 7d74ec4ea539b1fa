#!lua flags=allow-oom
-- Leases partitions of a sink's cursor to a node, and advances the cursor in them.
--
-- KEYS:   run, cursors, noted and notes, as in cursor.lua; loans (hash of sink ->
--         where the next lease starts, and each node's token, partitions and end)
-- ARGV:   sink, node, token, the length of a lease, the number of partitions, and
--         'take', 'renew' or 'return'; or 'settle', a cursor with the position
--         reached and the counts to add, and the identity and text of each note
-- Result: the cursor or ''; the partitions that the token held, or now holds

local RUN, CURSORS, NOTED, NOTES, CURSOR_LEASES = unpack(KEYS)
local sink, node, token, leaseTime, partitions, verb = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6]
local call = redis.call

-- IDLE_TTL is how long a node that holds no partition still counts when they are shared out.
local IDLE_TTL = 3e6

if call('EXISTS', RUN) == 0 then return redis.error_reply('GONE the run was deleted') end
local clock = call('TIME')
local now = clock[1] * 1e6 + clock[2]
local cursor, packed = call('HGET', CURSORS, sink), call('HGET', CURSOR_LEASES, sink)
local stored = packed and cmsgpack.unpack(packed) or {next = 0, nodes = {}}

local function take()
  local taken, nodes, parts = {}, 1, {}
  for name, lease in pairs(stored.nodes) do
    if name == node or lease.ends <= now then
      stored.nodes[name] = nil
    else
      nodes = nodes + 1
      for _, p in ipairs(lease.parts) do taken[p] = true end
    end
  end
  for i = stored.next, stored.next + partitions - 1 do
    local p = i % partitions
    if not taken[p] and #parts < partitions / nodes then parts[#parts + 1], stored.next = p, p + 1 end
  end
  stored.nodes[node] = {token = token, parts = parts}
end

local function offsets(position)
  local all = {}
  for offset in position:gmatch('[^_]+') do all[#all + 1] = offset end
  return all
end

local function settle(parts)
  local moved = cjson.decode(ARGV[7])
  local was = cursor and cjson.decode(cursor) or {Position = '', Delivered = 0, Rejected = 0}
  local merged, reached = offsets(was.Position), offsets(moved.Position)
  for i = #merged + 1, partitions do merged[i] = '0-0' end
  for _, p in ipairs(parts) do merged[p + 1] = reached[p + 1] end
  moved.Position, moved.Delivered, moved.Rejected = table.concat(merged, '_'), was.Delivered + moved.Delivered, was.Rejected + moved.Rejected
  cursor = cjson.encode(moved)
  call('HSET', CURSORS, sink, cursor)
  for i = 8, #ARGV, 2 do
    if call('SADD', NOTED, ARGV[i]) == 1 then call('RPUSH', NOTES, ARGV[i + 1]) end
  end
end

if verb == 'take' then take() end
-- An expired lease stays valid until another node asks for one.
local lease = stored.nodes[node]
if not lease or lease.token ~= token then return {cursor or '', {}} end
local parts = lease.parts
if verb == 'settle' then settle(parts) end
if verb == 'settle' or verb == 'return' or #parts == 0 then
  stored.nodes[node] = {parts = {}, ends = now + IDLE_TTL}
else
  lease.ends = now + leaseTime
end
call('HSET', CURSOR_LEASES, sink, cmsgpack.pack(stored))
return {cursor or '', parts}
