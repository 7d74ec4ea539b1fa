#!lua flags=allow-oom
-- Leases partitions of a sink's cursor to a node, and moves the cursor on in them.
--
-- KEYS:   run, cursors, noted and notes, as in cursor.lua; loans (hash of sink ->
--         where the next loan starts, and each node's token, partitions and end)
-- ARGV:   sink, node, token, the length of a lease, the number of partitions, and
--         'take', 'renew' or 'return'; or 'settle', a cursor with the position
--         reached and the counts to add, and the identity and text of each note
-- Result: the cursor or ''; the partitions that the token held, or now holds

local RUN, CURSORS, NOTED, NOTES, LOANS = unpack(KEYS)
local sink, node, token, leaseTime, partitions, verb = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6]
local call = redis.call

-- EXPECTED is how long a node that holds nothing is still left its share.
local EXPECTED = 3e6

if call('EXISTS', RUN) == 0 then return redis.error_reply('GONE the run was deleted') end
local clock = call('TIME')
local now = clock[1] * 1e6 + clock[2]
local cursor, packed = call('HGET', CURSORS, sink), call('HGET', LOANS, sink)
local book = packed and cmsgpack.unpack(packed) or {next = 0, nodes = {}}

local function take()
  local taken, nodes, parts = {}, 1, {}
  for name, loan in pairs(book.nodes) do
    if name == node or loan.ends <= now then
      book.nodes[name] = nil
    else
      nodes = nodes + 1
      for _, p in ipairs(loan.parts) do taken[p] = true end
    end
  end
  for i = book.next, book.next + partitions - 1 do
    local p = i % partitions
    if not taken[p] and #parts < partitions / nodes then parts[#parts + 1], book.next = p, p + 1 end
  end
  book.nodes[node] = {token = token, parts = parts}
end

local function places(position)
  local all = {}
  for place in position:gmatch('[^_]+') do all[#all + 1] = place end
  return all
end

local function settle(parts)
  local moved = cjson.decode(ARGV[7])
  local was = cursor and cjson.decode(cursor) or {Position = '', Delivered = 0, Rejected = 0}
  local merged, reached = places(was.Position), places(moved.Position)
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
-- A loan that has lapsed is good until another node has looked for one.
local loan = book.nodes[node]
if not loan or loan.token ~= token then return {cursor or '', {}} end
local parts = loan.parts
if verb == 'settle' then settle(parts) end
if verb == 'settle' or verb == 'return' or #parts == 0 then
  book.nodes[node] = {parts = {}, ends = now + EXPECTED}
else
  loan.ends = now + leaseTime
end
call('HSET', LOANS, sink, cmsgpack.pack(book))
return {cursor or '', parts}
