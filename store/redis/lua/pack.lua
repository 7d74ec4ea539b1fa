#!lua flags=allow-oom
-- Adds a block of rows to a pack (see pack.go), if they are the next ones. With the last
-- row, it removes the list and the hash that the pack replaces. It may run when Redis is
-- full, because in the end it frees memory.
--
-- KEYS:   state, list, hash, blocks, index
-- ARGV:   the number of the first row, the block, and the keys of its rows as one text;
--         or nothing, which only asks
-- Result: the number of the next row, or -1 if there is none

local STATE, LIST, HASH, BLOCKS, INDEX = unpack(KEYS)
local call = redis.call
local KEY_SIZE, BUCKET_ROWS = 16, 32

if call('EXISTS', STATE) == 0 then return redis.error_reply('GONE the run was deleted') end
local rows, buckets, complete = unpack(call('HMGET', INDEX, 'rows', 'buckets', 'complete'))
local total = call('LLEN', LIST)
if complete or total == 0 then return -1 end
rows, buckets = tonumber(rows) or 0, tonumber(buckets) or math.ceil(total / BUCKET_ROWS)
if tonumber(ARGV[1]) ~= rows then return rows end

local keys, names, entries = ARGV[3], {}, {}
for at = 1, #keys, KEY_SIZE do
  local hash, check = struct.unpack('>I4c4', keys, at)
  local name = string.format('%d', hash % buckets)
  if not entries[name] then names[#names + 1] = name end
  entries[name] = (entries[name] or '') .. struct.pack('>c4I4', check, rows)
  rows = rows + 1
end
local fields = {'rows', rows, 'buckets', buckets}
for i, earlier in ipairs(call('HMGET', INDEX, unpack(names))) do
  fields[2 * i + 3], fields[2 * i + 4] = names[i], (earlier or '') .. entries[names[i]]
end
call('HSET', INDEX, unpack(fields))
call('ZADD', BLOCKS, rows - 1, ARGV[2])
if rows < total then return rows end

call('HSET', INDEX, 'complete', 1)
call('UNLINK', LIST, HASH)
return -1
