#!lua flags=allow-oom
#include partition.lua
-- One half of moving quota (see quota.go) from one partition to another.
-- Both keep the sum ever moved between them, so any node can complete a move that
-- another began, and a repeat changes nothing.
--
-- KEYS:   as in partition.lua
-- ARGV:   'give', the other partition, the most to give; or
--         'overdraw', the same, but even if that makes the quota negative; or
--         'take', the other partition, the sum that it has given
-- Result: a report, whose own result is the sum

local verb, other, amount = arg(), arg(), tonumber(arg())
local field = (verb == 'take' and '<' or '>') .. other
local sum = tonumber(call('HGET', STATE, field)) or 0
if verb ~= 'take' then
  if verb == 'give' then amount = max(0, min(amount, quotaLeft())) end
  S.quota = S.quota - amount
else
  amount = max(0, amount - sum)
  S.quota = S.quota + amount
end
addTally(field, amount)
return finish(sum + amount)
