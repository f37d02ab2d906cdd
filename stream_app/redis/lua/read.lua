-- ARGV[4] names the read, and the rest are its arguments.
if is_restoring() then return redis.error_reply('RESTORING') end
local reads = {}

local function each(keys, fetch)
  local found = {}
  for i = 1, #keys / 8 do found[i] = fetch(key_at(keys, i)) or '' end
  return found
end

function reads.map(name, keys)
  local map = open_map(name)
  return each(keys, function(key) return lookup(map, key) end)
end

function reads.column(name, column, keys)
  local index = open_map(name .. ':slots')
  return each(keys, function(key) return slot_value(name .. ':' .. column, lookup(index, key)) end)
end

function reads.trail(keys)
  return each(keys, function(key) return call('SMEMBERS', prefix .. 'trail:' .. hex(key)) end)
end

-- The next cursor, and pairs of a key in hex and an entry.
function reads.trail_containing(part, cursor)
  local page, found = call('SSCAN', prefix .. 'trails', cursor, 'COUNT', 1000), {}
  for _, key in ipairs(page[2]) do
    for _, entry in ipairs(call('SMEMBERS', prefix .. 'trail:' .. key)) do
      if string.find(entry, part, 1, true) then found[#found + 1] = {key, entry} end
    end
  end
  return {page[1], found}
end

function reads.values(...) return call('HMGET', prefix .. 'values', ...) end

function reads.reviews_and_values(keys, ...)
  return {reads.column('reviews', 'rows', keys), reads.values(...)}
end

function reads.positions() return call('HGETALL', prefix .. 'positions') end

-- A row lacks the zeros at its end, and one of another schema may be longer.
local function fitted(row, width)
  if row == '' or #row == width then return row end
  return sub(row, 1, width) .. string.rep('\0', width - #row)
end

-- The rows of some pages, or nothing past the last one.
function reads.pages(name, first, count, width)
  if first * PAGE >= number(name .. ':used') then return false end
  local pages, width = {}, tonumber(width)
  for page = first, first + count - 1 do
    local rows = call('LRANGE', page_of(name .. ':rows', page * PAGE), 0, -1)
    for i = 1, #rows do rows[i] = fitted(rows[i], width) end
    pages[#pages + 1] = table.concat(rows)
  end
  return table.concat(pages)
end

-- The epoch, the number of the last change, and some changes after `since` if all are still kept.
function reads.changes(since, count)
  local behind, entries = number('change') - since, false
  if behind == 0 then
    entries = {}
  elseif behind > 0 and behind <= call('LLEN', prefix .. 'changes') then
    entries = call('LRANGE', prefix .. 'changes', -behind, math.min(count - 1 - behind, -1))
  end
  return {meta.epoch or '', number('change'), entries}
end

function reads.if_continuous(epoch, change, name, ...)
  local broken = discontinuity(epoch, change)
  return broken and redis.error_reply(broken) or reads[name](...)
end

return reads[ARGV[4]](unpack(ARGV, 5))
