#include "cfgformat/schema.h"

#include "cfgformat/access_rule.h"
#include "cfgformat/heapsort.h"
#include "cfgformat/prefix.h"
#include "cfgformat/reader.h"

#define ITEM(literal) BYTES_INIT(literal)
#define ARRAY(type, ...) ((const type[]){__VA_ARGS__})
#define DEFAULT(value) .default_value.number = (value)
#define DEFAULT_TEXT(literal) .default_value.bytes = BYTES_INIT(literal)
#define DEFAULT_ITEMS(...)                                   \
    .default_value.list = {ARRAY(struct bytes, __VA_ARGS__), \
                           COUNT_OF(ARRAY(struct bytes, __VA_ARGS__))}
#define BETWEEN(least, most) .minimum = (least), .maximum = (most)
#define AT_MOST(most) .maximum = (most)
#define SWITCHED(on) DEFAULT(on), .maximum = 1
#define PER_SECOND(count)                              \
    DEFAULT(CONFIG_RATE_OF(count, CONFIG_PER_SECOND)), \
        .maximum = CONFIG_RATE_OF(CONFIG_MAX_RATE_COUNT, CONFIG_PER_HOUR)
#define CHOICES(...) \
    .choices = ARRAY(char *const, __VA_ARGS__), .maximum = COUNT_OF(ARRAY(char *, __VA_ARGS__)) - 1

const struct config_key config_keys[CONFIG_KEY_COUNT] = {
#define KEY(tag, type, field, name, since, ...) \
    {tag, CONFIG_##type, offsetof(struct config, field), name, since, __VA_ARGS__},
#include "cfgformat/keys.def"
#undef KEY
};

static const struct {
    enum config_shape shape;
    bool text;
    bool set;
} types[] = {
    [CONFIG_NUMBER] = {.shape = CONFIG_SHAPE_NUMBER},
    [CONFIG_CHOICE] = {.shape = CONFIG_SHAPE_NUMBER},
    [CONFIG_BOOLEAN] = {.shape = CONFIG_SHAPE_NUMBER},
    [CONFIG_RATE] = {.shape = CONFIG_SHAPE_NUMBER},
    [CONFIG_TEXT] = {.shape = CONFIG_SHAPE_BYTES, .text = true},
    [CONFIG_ADDRESS] = {.shape = CONFIG_SHAPE_BYTES},
    [CONFIG_INTERFACE_ADDRESS] = {.shape = CONFIG_SHAPE_BYTES},
    [CONFIG_PRIVATE_KEY] = {.shape = CONFIG_SHAPE_BYTES},
    [CONFIG_CHAIN] = {.shape = CONFIG_SHAPE_LIST},
    [CONFIG_CERTIFICATES] = {.shape = CONFIG_SHAPE_LIST, .set = true},
    [CONFIG_ACCOUNTS] = {.shape = CONFIG_SHAPE_LIST, .set = true},
    [CONFIG_REVOCATIONS] = {.shape = CONFIG_SHAPE_LIST, .set = true},
    [CONFIG_IDENTITIES] = {.shape = CONFIG_SHAPE_LIST, .text = true, .set = true},
    [CONFIG_FILTERS] = {.shape = CONFIG_SHAPE_LIST, .text = true, .set = true},
    [CONFIG_NETWORKS] = {.shape = CONFIG_SHAPE_LIST, .set = true},
    [CONFIG_ADDRESS_NAMES] = {.shape = CONFIG_SHAPE_LIST, .set = true},
    [CONFIG_RULES] = {.shape = CONFIG_SHAPE_LIST, .set = true},
    [CONFIG_PUBLIC_KEY] = {.shape = CONFIG_SHAPE_BYTES},
    [CONFIG_ENDPOINT] = {.shape = CONFIG_SHAPE_BYTES},
    [CONFIG_ENDPOINTS] = {.shape = CONFIG_SHAPE_LIST, .set = true},
};

static const size_t shape_sizes[] = {
    [CONFIG_SHAPE_NUMBER] = sizeof(uint64_t),
    [CONFIG_SHAPE_BYTES] = sizeof(struct bytes),
    [CONFIG_SHAPE_LIST] = sizeof(struct config_list),
};

const struct config_key *config_key_named(struct bytes name)
{
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        if (bytes_equal(name, bytes_of_string(config_keys[i].name))) {
            return &config_keys[i];
        }
    }
    return NULL;
}

const struct config_key *config_key_tagged(uint64_t tag)
{
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        if (config_keys[i].tag == tag) {
            return &config_keys[i];
        }
    }
    return NULL;
}

enum config_shape config_shape_of(const struct config_key *key)
{
    return types[key->type].shape;
}

bool config_key_is_text(const struct config_key *key)
{
    return types[key->type].text;
}

bool config_key_is_set(const struct config_key *key)
{
    return types[key->type].set;
}

void config_set_defaults(struct config *config)
{
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        config_set(config, &config_keys[i], config_keys[i].default_value);
    }
}

union config_value config_get(const struct config *config, const struct config_key *key)
{
    union config_value value = {0};
    memcpy(&value, (const char *)config + key->offset, shape_sizes[config_shape_of(key)]);
    return value;
}

void config_set(struct config *config, const struct config_key *key, union config_value value)
{
    memcpy((char *)config + key->offset, &value, shape_sizes[config_shape_of(key)]);
}

static bool lists_equal(struct config_list a, struct config_list b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++) {
        equal = bytes_equal(a.items[i], b.items[i]);
    }
    return equal;
}

bool config_values_equal(const struct config_key *key, union config_value a, union config_value b)
{
    switch (config_shape_of(key)) {
    case CONFIG_SHAPE_NUMBER:
        return a.number == b.number;
    case CONFIG_SHAPE_BYTES:
        return bytes_equal(a.bytes, b.bytes);
    case CONFIG_SHAPE_LIST:
        return lists_equal(a.list, b.list);
    }
    return false;
}

bool config_is_default(const struct config *config, const struct config_key *key)
{
    return config_values_equal(key, config_get(config, key), key->default_value);
}

int config_compare_items(struct bytes a, struct bytes b)
{
    if (a.size != b.size) {
        return a.size < b.size ? -1 : 1;
    }
    return a.size == 0 ? 0 : memcmp(a.data, b.data, a.size);
}

static int compare_items_at(const void *a, const void *b)
{
    return config_compare_items(*(const struct bytes *)a, *(const struct bytes *)b);
}

struct config_list config_make_set(struct bytes *items, size_t count)
{
    heapsort_items(items, count, sizeof *items, compare_items_at);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || !bytes_equal(items[kept - 1], items[i])) {
            items[kept++] = items[i];
        }
    }
    return (struct config_list){items, kept};
}

typedef int order_fn(struct bytes a, struct bytes b);

static bool search(struct config_list set, struct bytes item, order_fn *compare)
{
    size_t low = 0;
    size_t high = set.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(set.items[middle], item) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < set.count && bytes_equal(set.items[low], item);
}

bool config_set_contains(struct config_list set, struct bytes item)
{
    return search(set, item, config_compare_items);
}

static int compare_prefixes(struct bytes a, struct bytes b)
{
    return config_compare_items(bytes_head(a, PREFIX_SIZE), bytes_head(b, PREFIX_SIZE));
}

static int compare_rules(struct bytes a, struct bytes b)
{
    struct reader in[] = {reader_of(a), reader_of(b)};
    return rule_compare_ids(read_rule_id(&in[0]), read_rule_id(&in[1]));
}

static order_fn *order_of(const struct config_key *key)
{
    return key->type == CONFIG_RULES           ? compare_rules
           : key->type == CONFIG_ADDRESS_NAMES ? compare_prefixes
                                               : config_compare_items;
}

int config_compare_members(const struct config_key *key, struct bytes a, struct bytes b)
{
    return order_of(key)(a, b);
}

bool config_has_member(const struct config_key *key, struct config_list set, struct bytes item)
{
    return search(set, item, order_of(key));
}

uint32_t config_address(struct bytes value)
{
    struct reader in = reader_of(value);
    return read_be32(&in);
}

unsigned config_prefix_length(struct bytes value)
{
    struct reader in = reader_of(value);
    read_be32(&in);
    return read_u8(&in);
}

uint16_t config_port(struct bytes value)
{
    struct reader in = reader_of(value);
    read_be32(&in);
    return read_be16(&in);
}

bool config_takes_reboot(const struct config_key *key, const struct config *a,
                         const struct config *b)
{
    return !key->live && !config_values_equal(key, config_get(a, key), config_get(b, key));
}
