#!lua flags=allow-oom
-- Lists a node as working on a run for a while, or takes it off the list.
--
-- KEYS:   run, nodes (hash of node -> until when, whether it applies backpressure,
--         its description)
-- ARGV:   node, for how long (0 to leave), 1 for backpressure, description
-- Result: 1 if any node applies backpressure; how many nodes there are

if redis.call('EXISTS', KEYS[1]) == 0 then return redis.error_reply('GONE the run was deleted') end
local clock = redis.call('TIME')
local now, held = clock[1] * 1e6 + clock[2], 0
redis.call('HSET', KEYS[2], ARGV[1], struct.pack('>i8B', now + ARGV[2], tonumber(ARGV[3])) .. ARGV[4])
local nodes = redis.call('HGETALL', KEYS[2])
for i = 1, #nodes, 2 do
  local alive, holds = struct.unpack('>i8B', nodes[i + 1])
  if alive <= now then redis.call('HDEL', KEYS[2], nodes[i]) else held = math.max(held, holds) end
end
return {held, redis.call('HLEN', KEYS[2])}
