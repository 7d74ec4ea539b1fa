#!lua flags=allow-oom
#include partition.lua
-- Opens a partition for crawling, under the policy of the job's owner.
--
-- KEYS:   as in partition.lua
-- ARGV:   policy (per host, delay, slow start, max pages, lease expiries allowed)
-- Result: a report

local policy = arg()
usePolicy(policy)
call('HSET', STATE, 'policy', policy)
keepAlive()
call('PERSIST', HOSTS)
call('PERSIST', IDLE)
S.closed = 0
-- The hosts that wait longest may have been scheduled under a stricter policy.
for _, name in ipairs(call('ZREVRANGEBYSCORE', READY, '+inf', now, 'LIMIT', 0, 500)) do host(name) end
return finish()
