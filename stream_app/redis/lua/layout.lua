-- Goes before every script. docs/operations.md describes the keys.
-- ARGV[1] is "NAMESPACE:", ARGV[2] the format version, ARGV[3] the caller's name.
local call, sub, byte, format, read = redis.call, string.sub, string.byte, string.format, struct.unpack
local prefix, caller = ARGV[1], ARGV[3]
local PAGE = 256 -- slots in one list
local SHARD_LOAD = 32 -- on average. The fullest have twice that; Redis packs up to 128.

local meta = {}
local stored = call('HGETALL', prefix .. 'meta')
for i = 1, #stored, 2 do meta[stored[i]] = stored[i + 1] end
if meta.format and meta.format ~= ARGV[2] then
  return redis.error_reply('FORMAT ' .. meta.format)
end

local function number(name) return tonumber(meta[name]) or 0 end
local function key_at(keys, i) return sub(keys, 8 * i - 7, 8 * i) end
local function hex(key) return format('%02x%02x%02x%02x%02x%02x%02x%02x', byte(key, 1, 8)) end
local function page_of(name, slot) return format('%s%s:%d', prefix, name, slot / PAGE) end
local function is_restoring() return meta.restoring and meta.restoring ~= caller end

local function milliseconds()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- A lease holds a token and its deadline. A key that expired by itself could also be evicted.
local function holder(lease)
  local token, deadline = string.match(call('GET', prefix .. lease) or '', '(%x+) (%d+)')
  return token and tonumber(deadline) > milliseconds() and token
end

-- Why this is not the state in which the caller has seen an epoch and a change, if it is not.
local function discontinuity(epoch, change)
  if meta.epoch ~= epoch then return 'REPLACED' end
  if number('change') < tonumber(change) then return 'REWOUND' end
end

-- A map from 8-byte keys to short values, spread by linear hashing over hashes that are small
-- enough for Redis to pack. `shards` grows by one at a time; `half` is the power of two below it.
local function open_map(name)
  local map = {name = name, pattern = prefix .. name .. ':%d', size = number(name .. ':size')}
  map.shards, map.half = math.max(number(name .. ':shards'), 1), 1
  while map.half * 2 <= map.shards do map.half = map.half * 2 end
  return map
end

local function shard_of(map, key)
  local shard = read('<I4', key) % (2 * map.half)
  if shard >= map.shards then shard = shard - map.half end
  return format(map.pattern, shard)
end

local function lookup(map, key) return call('HGET', shard_of(map, key), key) end

local function slot_value(name, slot)
  return slot and call('LINDEX', page_of(name, slot), format('%d', slot % PAGE)) or ''
end
