#!lua flags=allow-oom
-- Sets a run's state if it is in one of the given states. A run that has lost writes keeps its state.
--
-- KEYS:   run, claim, writes (see audit.go)
-- ARGV:   channel, run, state, reason, 1 if the state is final, the caller's claim
--         or '', how many dependencies the move has; the field and value of each;
--         the states to move from
-- Result: the state that it found

local found, lost = unpack(redis.call('HMGET', KEYS[1], 'state', 'lost'))
if not found then return redis.error_reply('GONE the run was deleted') end
local holder = redis.call('GET', KEYS[2])
if ARGV[6] ~= '' and holder and holder ~= ARGV[6] then return redis.error_reply('CLAIMED ' .. holder) end
local from = 8 + 2 * ARGV[7]
for i = from, #ARGV do
  if ARGV[i] == found then
    if lost then return redis.error_reply('LOST the run has lost writes') end
    for j = 8, from - 1, 2 do redis.call('HSET', KEYS[3], ARGV[j], ARGV[j + 1]) end
    local clock = redis.call('TIME')
    local ended = ARGV[5] == '1' and clock[1] * 1e6 + clock[2] or 0
    redis.call('HSET', KEYS[1], 'state', ARGV[3], 'reason', ARGV[4], 'ended', string.format('%d', ended))
    redis.call('PUBLISH', ARGV[1], 'state ' .. ARGV[2])
    break
  end
end
return found
