#!lua flags=no-writes
-- Reads some of a partition's dropped items. Each is its id (16), the length (4) of
-- the kept item's URL, that URL, and its own entry.
--
-- KEYS:   dropped (list)
-- ARGV:   how many the reader has had, how many more it wants, the most bytes
-- Result: the items

local result, bytes = {}, 0
for at = ARGV[1] + 0, ARGV[1] + ARGV[2] - 1 do
  local item = redis.call('LINDEX', KEYS[1], at)
  if not item then break end
  result[#result + 1], bytes = item, bytes + #item
  if bytes > tonumber(ARGV[3]) then break end
end
return result
