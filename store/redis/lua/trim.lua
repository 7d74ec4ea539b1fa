#!lua flags=allow-oom
-- Trims a batch of items off the start of a partition's log. Of each entry it keeps
-- what is needed to detect a duplicate or a collision. It keeps the last line; see log.lua.
--
-- KEYS:   state, log, items
-- ARGV:   how many lines every sink has had, and when the last of them was logged
-- Result: 1 if there is more to trim

local STATE, LOG, ITEMS = unpack(KEYS)
local call, had = redis.call, tonumber(ARGV[1])
local trimmed = tonumber(call('HGET', STATE, 'trimmed')) or 0
local gone = math.max(trimmed - 1, 0)
-- The offset is not valid if the log has lost its end since it was read.
local last = had > trimmed and call('LINDEX', LOG, had - 1 - gone)
if not last or struct.unpack('>I8', last, 21) ~= tonumber(ARGV[2]) then return 0 end

local ids, bytes = {}, 0
for _, line in ipairs(call('LRANGE', LOG, trimmed - gone, math.min(had, trimmed + 1000) - 1 - gone)) do
  local id, size = struct.unpack('>c16I4', line)
  ids[#ids + 1], bytes = id, bytes + size
  if bytes > 4e6 then break end
end
local stubs = {}
for i, entry in ipairs(call('HMGET', ITEMS, unpack(ids))) do stubs[2 * i - 1], stubs[2 * i] = ids[i], entry:sub(1, 16) .. '\0\0\0\0' end
call('HSET', ITEMS, unpack(stubs))
call('LTRIM', LOG, trimmed + #ids - 1 - gone, -1)
return call('HINCRBY', STATE, 'trimmed', #ids) < had and 1 or 0
