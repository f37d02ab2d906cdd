-- Small writes that must work in a full Redis too. ARGV[4] names one, the rest are its arguments.
local actions = {}

-- Starts an epoch if there is none, or if it is still `ended`. With a `floor` that is a loss: the
-- first named value is raised to it, and the second is set to the new epoch.
function actions.open(fresh, ended, floor, floor_name, loss_name)
  if is_restoring() then return redis.error_reply('RESTORING') end
  if not meta.epoch or meta.epoch == ended then
    meta.epoch = fresh
    call('HSET', prefix .. 'meta', 'format', ARGV[2], 'epoch', fresh)
    if floor then
      local before = tonumber(call('HGET', prefix .. 'values', floor_name)) or 0
      call('HSET', prefix .. 'values', floor_name, math.max(floor, before), loss_name, fresh)
    end
  end
  return {meta.epoch, number('change'), meta.schema or '{}'}
end

-- A new schema starts a new epoch, so nothing that was worked out under the old one is committed.
function actions.declare(schema, old_epoch, epoch)
  if is_restoring() then return redis.error_reply('RESTORING') end
  if meta.epoch ~= old_epoch then return false end
  return call('HSET', prefix .. 'meta', 'schema', schema, 'epoch', epoch)
end

function actions.begin_restore(epoch, schema)
  call('DEL', prefix .. 'meta')
  call('HSET', prefix .. 'meta', 'format', ARGV[2], 'epoch', epoch, 'schema', schema)
  return call('HSET', prefix .. 'meta', 'restoring', caller)
end

function actions.wipe(...)
  if meta.restoring ~= caller then return redis.error_reply('RESTORING') end
  return call('UNLINK', ...)
end

-- Pairs of an empty map's name and its coming size. Growing it would rewrite every key twice.
function actions.make_room(...)
  if meta.restoring ~= caller then return redis.error_reply('RESTORING') end
  local sizes = {...}
  for i = 1, #sizes, 2 do
    call('HSET', prefix .. 'meta', sizes[i] .. ':shards', math.ceil(sizes[i + 1] / SHARD_LOAD))
  end
end

function actions.end_restore()
  if meta.restoring ~= caller then return redis.error_reply('RESTORING') end
  return call('HDEL', prefix .. 'meta', 'restoring')
end

function actions.forget_positions(epoch, ...)
  call('HDEL', prefix .. 'positions', ...)
  return call('HSET', prefix .. 'meta', 'epoch', epoch)
end

local function hold(name, token, lifetime)
  return call('SET', prefix .. name, format('%s %.0f', token, milliseconds() + lifetime))
end

function actions.take(name, token, lifetime) return not holder(name) and hold(name, token, lifetime) end

function actions.renew(name, token, lifetime)
  return holder(name) == token and hold(name, token, lifetime)
end

function actions.release(name, token) return holder(name) == token and call('DEL', prefix .. name) end

function actions.note(name, field, value) return call('HSET', prefix .. name, field, value) end

-- The desk's values have deadlines, since a key that expired by itself could also be evicted.
local function on_desk(name)
  local deadline = call('ZSCORE', prefix .. 'desk:until', name)
  return deadline and tonumber(deadline) > milliseconds() and call('HGET', prefix .. 'desk', name)
end

function actions.desk_get(name, lifetime)
  local value = on_desk(name)
  if value and lifetime ~= '0' then
    call('ZADD', prefix .. 'desk:until', 'GT', milliseconds() + lifetime, name)
  end
  return value
end

function actions.desk_put(name, value, lifetime, expected)
  if expected and expected ~= (on_desk(name) or '') then return false end
  local deadlines, now = prefix .. 'desk:until', milliseconds()
  call('HSET', prefix .. 'desk', name, value)
  call('ZADD', deadlines, now + lifetime, name)
  for _, over in ipairs(call('ZRANGE', deadlines, 0, now, 'BYSCORE', 'LIMIT', 0, 100)) do
    call('ZREM', deadlines, over)
    call('HDEL', prefix .. 'desk', over)
  end
  return 1
end

-- Pairs of name and messages, of some entries that their writer has left for too long.
function actions.take_overdue(grace, most)
  local due, now, entries = prefix .. 'outbox:due', milliseconds(), {}
  for i, name in ipairs(call('ZRANGE', due, 0, now, 'BYSCORE', 'LIMIT', 0, most)) do
    call('ZADD', due, now + grace, name)
    entries[i] = {name, call('HGET', prefix .. 'outbox', name)}
  end
  return entries
end

function actions.drop_entries(...)
  call('ZREM', prefix .. 'outbox:due', ...)
  return call('HDEL', prefix .. 'outbox', ...)
end

return actions[ARGV[4]](unpack(ARGV, 5))
