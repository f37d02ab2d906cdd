-- One atomic commit. ARGV[4] is JSON, in which binary data is a position in ARGV; see commit.py.
local SMALLEST_LOG = 512 * 1024 -- bytes
local LOG_BYTES_A_REVIEW = 4 -- further behind than this, a reader may as well scan
local request = cjson.decode(ARGV[4])
local function data(name) return ARGV[request[name]] or '' end

local function stored_offset(partition)
  local position = call('HGET', prefix .. 'positions', partition)
  return position and tonumber(string.match(position, '%d+')) or -1
end

local function refusal()
  if is_restoring() then return 'RESTORING' end
  local broken = discontinuity(request.epoch, request.change)
  if broken then return broken end
  for partition, offset in pairs(request.known_offsets) do
    if stored_offset(partition) < offset then return 'REWOUND' end
  end
  if request.lease and holder('lease') ~= request.lease then return 'LEASE' end
  if holder('pause') then return 'PAUSED' end
  for name, at in pairs(request.expected) do
    if call('HGET', prefix .. 'values', name) ~= (ARGV[at] or false) then return 'CONFLICT' end
  end
end

local function open_table(name)
  local used, free = number(name .. ':used'), prefix .. name .. ':free'
  return {
    name = name, index = open_map(name .. ':slots'), used = used, now_used = used,
    free = free, reusable = call('LLEN', free), reused = 0,
    slots = {}, added = {}, rows = {}, content = {},
  }
end

local function find_slot(target, key)
  if target.slots[key] == nil then target.slots[key] = tonumber(lookup(target.index, key)) or false end
  return target.slots[key]
end

local function new_slot(target, key)
  local slot = target.now_used
  if target.reused < target.reusable then
    slot = tonumber(call('LINDEX', target.free, target.reused))
    target.reused = target.reused + 1
  else
    target.now_used = slot + 1
  end
  target.slots[key], target.added[key] = slot, true
  return slot
end

-- A row starts with its key and its version. It is stored without the zeros at its end.
local function stage_rows(target, rows, width, lengths)
  for i = 1, #lengths / 2 do
    local start = (i - 1) * width + 1
    local key = sub(rows, start, start + 7)
    local slot = find_slot(target, key)
    local version = slot and read('<I4', slot_value(target.name .. ':rows', slot), 9) or 0
    if read('<I4', rows, start + 8) ~= version + 1 then return false end
    target.rows[slot or new_slot(target, key)] =
      sub(rows, start, start + read('<I2', lengths, 2 * i - 1) - 1)
  end
  return true
end

local function stage_content(reviews)
  local keys = data('content_keys')
  for i = 1, #keys / 8 do
    local slot = find_slot(reviews, key_at(keys, i))
    if slot then reviews.content[slot] = ARGV[request.content + i - 1] end
  end
  keys = data('forgotten')
  for i = 1, #keys / 8 do
    local slot = find_slot(reviews, key_at(keys, i))
    if slot then reviews.content[slot] = '' end
  end
end

local function write_table(target, count, dropped)
  make_room(target.index, count)
  if target.reused > 0 then later('LTRIM', target.free, target.reused, -1) end
  for key in pairs(target.added) do
    put(target.index, shard_of(target.index, key), key, false, format('%d', target.slots[key]))
  end
  for i = 1, #dropped / 8 do
    local key = key_at(dropped, i)
    local slot = target.slots[key]
    put(target.index, shard_of(target.index, key), key, true, '')
    target.rows[slot], target.content[slot] = '', ''
    later('RPUSH', target.free, slot)
  end
  write_column(target.name .. ':rows', target.rows, target.used, target.now_used)
  if target.name == 'reviews' then
    write_column('reviews:content', target.content, target.used, target.now_used)
  end
  set_meta(target.name .. ':used', target.now_used)
  close_map(target.index)
end

local function plan_entries(name, command)
  local keys = data(name .. '_keys')
  for i = 1, #keys / 8 do
    local key = hex(key_at(keys, i))
    call('SCARD', prefix .. 'trail:' .. key)
    later(command, prefix .. 'trail:' .. key, ARGV[request[name] + i - 1])
    if command == 'SADD' then later('SADD', prefix .. 'trails', key) end
  end
end

local function write_trail()
  call('SCARD', prefix .. 'trails')
  local keys = data('forgotten')
  for i = 1, #keys / 8 do
    later('DEL', prefix .. 'trail:' .. hex(key_at(keys, i)))
    later('SREM', prefix .. 'trails', hex(key_at(keys, i)))
  end
  plan_entries('struck', 'SREM')
  plan_entries('trail', 'SADD')
end

local function write_values()
  call('HLEN', prefix .. 'values')
  for name, at in pairs(request.values) do
    if ARGV[at] then
      later('HSET', prefix .. 'values', name, ARGV[at])
    else
      later('HDEL', prefix .. 'values', name)
    end
  end
  for partition, position in pairs(request.positions) do
    local old = call('HGET', prefix .. 'positions', partition)
    local new, was = cjson.decode(position), old and cjson.decode(old) or {-1}
    if new[1] > was[1] or (new[1] == was[1] and new[2] > was[2]) then
      later('HSET', prefix .. 'positions', partition, position)
    end
  end
end

local function write_outbox()
  call('HLEN', prefix .. 'outbox')
  call('ZCARD', prefix .. 'outbox:due')
  later('HSET', prefix .. 'outbox', request.outbox_entry, data('messages'))
  later('ZADD', prefix .. 'outbox:due', milliseconds() + request.grace, request.outbox_entry)
end

local function write_log()
  local name, entry = prefix .. 'changes', data('log_entry')
  local size, kept, expired = number('changes:bytes') + #entry, call('LLEN', name), 0
  local limit = math.max(SMALLEST_LOG, LOG_BYTES_A_REVIEW * number('reviews:slots:size'))
  while size > limit and expired < kept do
    size, expired = size - #call('LINDEX', name, expired), expired + 1
  end
  if expired > 0 then later('LTRIM', name, expired, -1) end
  later('RPUSH', name, entry)
  set_meta('changes:bytes', size)
  set_meta('change', number('change') + 1)
end

local refused = refusal()
if refused then return redis.error_reply(refused) end
local tables = {}
for name, rows in pairs(request.rows) do
  tables[name] = open_table(name)
  if not stage_rows(tables[name], ARGV[rows.at], rows.width, ARGV[rows.at + 1]) then
    return redis.error_reply('CONFLICT')
  end
end
if request.content or request.forgotten then
  tables.reviews = tables.reviews or open_table('reviews')
  stage_content(tables.reviews)
end
for name, target in pairs(tables) do
  local count = target.now_used - target.used + target.reused
  write_table(target, count, name == 'reviews' and data('dropped') or '')
end
if request.nodes then add_counts(data('nodes'), data('deltas'), data('lengths'), request.counters) end
if request.linked or request.unlinked then write_links(data('unlinked'), data('linked')) end
write_trail()
write_values()
if request.outbox_entry then write_outbox() end
write_log()
carry_out()
return number('change') + 1
