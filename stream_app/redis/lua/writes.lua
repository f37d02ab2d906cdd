-- How each structure is written. Redis cannot roll a script back, so these only read, and put
-- their writes into a plan that is carried out once nothing can go wrong any more.
local INLINE_LINKS = 64 -- bytes, the longest value that Redis packs
local SPILLED = '*'

-- Writes to maps are most of all, so they are kept flat: shard, key, value.
local plan, puts, put_count = {}, {}, 0
local function later(...) plan[#plan + 1] = {...} end

local function carry_out()
  for i = 1, put_count, 3 do call('HSET', puts[i], puts[i + 1], puts[i + 2]) end
  for i = 1, #plan do call(unpack(plan[i])) end
end

local function set_meta(name, value) later('HSET', prefix .. 'meta', name, value) end

local function write_hash(name, fields)
  call('DEL', name)
  for i = 1, #fields, 1000 do call('HSET', name, unpack(fields, i, math.min(i + 999, #fields))) end
end

-- The one write that is not planned: splitting shards leaves the map's content as it is.
local function make_room(map, more)
  while map.size + more > SHARD_LOAD * map.shards do
    local source, kept, moved = map.shards - map.half, {}, {}
    local fields = call('HGETALL', format(map.pattern, source))
    for i = 1, #fields, 2 do
      local side = read('<I4', fields[i]) % (2 * map.half) == source and kept or moved
      local size = #side
      side[size + 1], side[size + 2] = fields[i], fields[i + 1]
    end
    write_hash(format(map.pattern, map.shards), moved)
    write_hash(format(map.pattern, source), kept)
    map.shards = map.shards + 1
    if map.shards == 2 * map.half then map.half = map.shards end
    call('HSET', prefix .. 'meta', map.name .. ':shards', map.shards)
  end
end

-- An empty value removes the key.
local function put(map, shard, key, old, new)
  if new ~= '' then
    puts[put_count + 1], puts[put_count + 2], puts[put_count + 3] = shard, key, new
    put_count = put_count + 3
    if not old then map.size = map.size + 1 end
  elseif old then
    later('HDEL', shard, key)
    map.size = map.size - 1
  end
end

local function close_map(map) set_meta(map.name .. ':size', map.size) end

-- Values by slot, in pages. Slots from `used` up to `now_used` are new.
local function write_column(name, values, used, now_used)
  for slot, value in pairs(values) do
    if slot < used then
      assert(call('LLEN', page_of(name, slot)) > slot % PAGE, 'DAMAGED')
      later('LSET', page_of(name, slot), slot % PAGE, value)
    end
  end
  local push
  for slot = used, now_used - 1 do
    if not push or slot % PAGE == 0 then
      push = {'RPUSH', page_of(name, slot)}
      assert(call('LLEN', push[2]) == slot % PAGE, 'DAMAGED')
      plan[#plan + 1] = push
    end
    push[#push + 1] = values[slot] or ''
  end
end

-- Adds two lists of `width` integers in the form that counts.py describes.
local function add_digits(old, delta, width)
  local sum, digits = {byte(old, 1, -1)}, {byte(delta, 1, -1)}
  for i = 1, #digits do
    local at, carry = i, digits[i]
    if carry > 127 then carry = carry - 256 end
    while carry ~= 0 and at <= 4 * width do
      for gap = #sum + 1, at do sum[gap] = 0 end
      local digit = (sum[at] + 128) % 256 - 128 + carry
      sum[at] = digit % 256
      at, carry = at + width, digit > 127 and 1 or digit < -128 and -1 or 0
    end
  end
  local length = #sum
  while sum[length] == 0 do length = length - 1 end
  return string.char(unpack(sum, 1, length))
end

local function add_counts(keys, deltas, lengths, width)
  local map = open_map('counts')
  make_room(map, #lengths / 2)
  for i = 1, #lengths / 2 do
    local key, start = sub(keys, 8 * i - 7, 8 * i), (i - 1) * 4 * width
    local delta = sub(deltas, start + 1, start + read('<I2', lengths, 2 * i - 1))
    local shard = shard_of(map, key)
    local old = call('HGET', shard, key)
    put(map, shard, key, old, old and add_digits(old, delta, width) or delta)
  end
  close_map(map)
end

-- Notes for each owner whether each member is to be there.
local function note_links(owners, pairs_, present)
  for i = 1, #pairs_ / 8, 2 do
    local owner = key_at(pairs_, i)
    owners[owner] = owners[owner] or {}
    owners[owner][key_at(pairs_, i + 1)] = present
  end
end

local function spill_links(owner, members)
  local name = prefix .. 'links:of:' .. hex(owner)
  local size = call('HLEN', name)
  for member, present in pairs(members) do
    size = size - call('HEXISTS', name, member) + (present and 1 or 0)
    if present then later('HSET', name, member, '') else later('HDEL', name, member) end
  end
  return size > 0 and SPILLED or ''
end

-- A few members stand in the map itself; many get a hash of their own.
local function write_links(unlinked, linked)
  local map, owners = open_map('links'), {}
  note_links(owners, unlinked, false)
  note_links(owners, linked, true)
  make_room(map, #linked / 16)
  for owner, members in pairs(owners) do
    local shard, listed = shard_of(map, owner), {}
    local old = call('HGET', shard, owner)
    for i = 1, #(old or '') / 8 do
      if members[key_at(old, i)] == nil then members[key_at(old, i)] = true end
    end
    for member, present in pairs(members) do
      if present then listed[#listed + 1] = member end
    end
    local spilled = old == SPILLED or 8 * #listed > INLINE_LINKS
    put(map, shard, owner, old, spilled and spill_links(owner, members) or table.concat(listed))
  end
  close_map(map)
end
