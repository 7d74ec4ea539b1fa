#!lua flags=allow-oom
-- Creates the layout key, or raises its version.
--
-- KEYS:   layout (the version and the number of partitions, with a space between)
-- ARGV:   the version, the number of partitions for a new store
-- Result: 0

local version, partitions = (redis.call('GET', KEYS[1]) or '0 ' .. ARGV[2]):match('^(%d+) (%d+)$')
if version and tonumber(version) < tonumber(ARGV[1]) then redis.call('SET', KEYS[1], ARGV[1] .. ' ' .. partitions) end
return 0
