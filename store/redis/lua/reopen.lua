#!lua
#include partition.lua
-- Queues failed pages again, as if never tried.
--
-- KEYS:   as in partition.lua
-- ARGV:   page keys
-- Result: a report

while argAt < #ARGV do
  local key = arg()
  local state, aux, depth, _, fixed, reason = split(call('HGET', PAGES, key))
  if state == 'f' then
    local priority, name = struct.unpack('>c8s', fixed)
    call('HSET', PAGES, key, struct.pack(HEAD, 'q', aux, depth, 0) .. fixed .. outcome('', ''))
    count('f', reason, aux, -1)
    count('q', '', aux, 1)
    S.epoch, S.open, S.tried = S.epoch + 1, S.open + 1, S.tried - (1 - aux)
    enqueue(newPlace(name, aux == 1 and AUX or FRESH, priority, aux, key))
  end
end
return finish()
