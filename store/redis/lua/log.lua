#!lua flags=no-writes
-- Reads lines of a partition's item log. A line is an item's id (16), the size of
-- its entry (4) and when it was logged (8); the entry is in a hash, under the id.
--
-- KEYS:   state, log (list), the index of its pack
-- ARGV:   how many lines the reader has had, how many more it wants, and the field
--         of state that counts the lines trimmed
-- Result: the last line that it has had and those that follow, as one text

local state = redis.call('HMGET', KEYS[1], 'n', ARGV[3])
if not state[1] then return redis.error_reply('GONE the run was deleted') end
if redis.call('HEXISTS', KEYS[3], 'complete') == 1 then return redis.error_reply('PACKED read the pack') end
local had, trimmed = tonumber(ARGV[1]), tonumber(state[2]) or 0
if had < trimmed then return redis.error_reply('TRIMMED the items are gone') end
local gone = math.max(trimmed - 1, 0)
return table.concat(redis.call('LRANGE', KEYS[2], math.max(had - 1, 0) - gone, had + ARGV[2] - 1 - gone))
