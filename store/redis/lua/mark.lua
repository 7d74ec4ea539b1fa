#!lua flags=allow-oom
-- Makes a write with no lasting effect, so that WAIT has something to wait for.
-- KEYS: a key that is otherwise unused
redis.call('SET', KEYS[1], '')
return redis.call('DEL', KEYS[1])
