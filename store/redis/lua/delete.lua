#!lua flags=allow-oom
-- Takes a run out of its job, and lists it for the removal of its keys.
--
-- KEYS:   jobs, run, trash (set), the run's table, the job's table
-- ARGV:   channel, run, job
-- Result: 0

local runs = (' ' .. (redis.call('HGET', KEYS[1], ARGV[3]) or '')):gsub(' ' .. ARGV[2] .. ':%d+', ''):sub(2)
if runs == '' then redis.call('HDEL', KEYS[1], ARGV[3]) else redis.call('HSET', KEYS[1], ARGV[3], runs) end
if runs == '' then redis.call('UNLINK', KEYS[5]) end
redis.call('UNLINK', KEYS[2], KEYS[4])
redis.call('SADD', KEYS[3], ARGV[2])
redis.call('PUBLISH', ARGV[1], 'state ' .. ARGV[2])
return 0
