/* A configuration, and the table that describes each of its keys. Both derive from keys.def. */
#pragma once

#include "cfgformat/writer.h"

enum config_type {
    CONFIG_NUMBER,
    CONFIG_CHOICE,            /* an index into the key's choices */
    CONFIG_BOOLEAN,           /* 0 or 1 */
    CONFIG_RATE,              /* a count and a period, or 0 for no limit */
    CONFIG_TEXT,              /* printable UTF-8 */
    CONFIG_ADDRESS,           /* four bytes, or none */
    CONFIG_INTERFACE_ADDRESS, /* four bytes and a prefix length, or none */
    CONFIG_PRIVATE_KEY,       /* PKCS#8 DER */
    CONFIG_CHAIN,             /* DER certificates, each issued by the next */
    CONFIG_CERTIFICATES,      /* a set of DER certificates */
    CONFIG_ACCOUNTS,          /* a set of names with password hashes, as account.h writes them */
    CONFIG_REVOCATIONS,       /* a set of revoked certificates, as revocation.h writes them */
    CONFIG_IDENTITIES,        /* a set of names, each exact or "prefix*" */
    CONFIG_FILTERS,           /* a set of topic filters, in which {id} or {client} may be a level */
    CONFIG_NETWORKS,          /* the fewest IPv4 prefixes that hold a set of addresses */
    CONFIG_ADDRESS_NAMES,     /* a set of IPv4 prefixes, each followed by a name */
    CONFIG_RULES,             /* a set of ids with their rules, as access_rule.h writes them */
    CONFIG_PUBLIC_KEY,        /* the 32 bytes of an Ed25519 key, or none */
    CONFIG_ENDPOINT,          /* an address and a big-endian port, or none */
    CONFIG_ENDPOINTS,         /* a set of those */
};

enum {
    CONFIG_PUBLIC_KEY_SIZE = 32,
    CONFIG_ENDPOINT_SIZE = 6,
    CONFIG_MAX_TIME_SERVERS = 8,
    CONFIG_MAX_DER_SIZE = 16384,
    CONFIG_MAX_IDENTITY_SIZE = 255,
    CONFIG_MAX_FILTER_SIZE = 1024,
};

/* The indices of the choices in keys.def. */
enum {
    CONFIG_ENV_PROD,
    CONFIG_ENV_DEV
};
enum {
    CONFIG_BOOT_LIVE,
    CONFIG_BOOT_INSTALL,
    CONFIG_BOOT_DIAGNOSTIC,
    CONFIG_BOOT_DIAG_SERVE
};
enum {
    CONFIG_NETWORK_DHCP,
    CONFIG_NETWORK_STATIC,
    CONFIG_NETWORK_AUTO
};
enum {
    CONFIG_IDENTITY_CN,
    CONFIG_IDENTITY_SAN_URI
};
enum {
    CONFIG_MIN_VERSION_1_3,
    CONFIG_MIN_VERSION_1_2
};
enum {
    CONFIG_CLIENT_AUTH_CERTIFICATE,
    CONFIG_CLIENT_AUTH_PASSWORD,
    CONFIG_CLIENT_AUTH_EITHER
};
enum {
    CONFIG_CLIENT_ID_IDENTITY,
    CONFIG_CLIENT_ID_ANY
};
enum {
    CONFIG_DENIED_SUBSCRIBE_REFUSE,
    CONFIG_DENIED_SUBSCRIBE_FILTER
};
enum {
    CONFIG_DENIED_PUBLISH_REFUSE,
    CONFIG_DENIED_PUBLISH_DROP
};
enum {
    CONFIG_PLAIN_AUTH_PASSWORD,
    CONFIG_PLAIN_AUTH_ANONYMOUS,
    CONFIG_PLAIN_AUTH_IP
};
enum {
    CONFIG_REGISTRY_OPEN,
    CONFIG_REGISTRY_ALLOWLIST
};
enum {
    CONFIG_STORAGE_AUTO,
    CONFIG_STORAGE_DISK,
    CONFIG_STORAGE_RAM
};
enum {
    CONFIG_WATCHDOG_LOG,
    CONFIG_WATCHDOG_DROP,
    CONFIG_WATCHDOG_RESET
};
enum {
    CONFIG_FALLBACK_JITTER,
    CONFIG_FALLBACK_NONE
};
enum {
    CONFIG_DEVICE_OFF,
    CONFIG_DEVICE_AUTO,
    CONFIG_DEVICE_ON
};

/* A RATE is its count times four, plus one of these. */
enum config_rate_unit {
    CONFIG_PER_SECOND,
    CONFIG_PER_MINUTE,
    CONFIG_PER_HOUR,
};

#define CONFIG_RATE_LETTERS "smh"
#define CONFIG_MAX_RATE_COUNT 100000000
#define CONFIG_RATE_OF(count, unit) ((uint64_t)(count) * 4 + (unit))

static inline uint64_t config_rate_count(uint64_t rate)
{
    return rate / 4;
}

static inline enum config_rate_unit config_rate_unit(uint64_t rate)
{
    return rate % 4;
}

static inline uint64_t config_rate_period_ms(uint64_t rate)
{
    enum config_rate_unit unit = config_rate_unit(rate);
    return unit == CONFIG_PER_SECOND ? 1000 : unit == CONFIG_PER_MINUTE ? 60000 : 3600000;
}

struct config_list {
    const struct bytes *items;
    size_t count;
};

/* Each type is held in one of three shapes. */
enum config_shape {
    CONFIG_SHAPE_NUMBER,
    CONFIG_SHAPE_BYTES,
    CONFIG_SHAPE_LIST
};

union config_value {
    struct config_list list;
    struct bytes bytes;
    uint64_t number;
};

#define CONFIG_FIELD_NUMBER uint64_t
#define CONFIG_FIELD_CHOICE uint64_t
#define CONFIG_FIELD_BOOLEAN uint64_t
#define CONFIG_FIELD_RATE uint64_t
#define CONFIG_FIELD_TEXT struct bytes
#define CONFIG_FIELD_ADDRESS struct bytes
#define CONFIG_FIELD_INTERFACE_ADDRESS struct bytes
#define CONFIG_FIELD_PRIVATE_KEY struct bytes
#define CONFIG_FIELD_CHAIN struct config_list
#define CONFIG_FIELD_CERTIFICATES struct config_list
#define CONFIG_FIELD_ACCOUNTS struct config_list
#define CONFIG_FIELD_REVOCATIONS struct config_list
#define CONFIG_FIELD_IDENTITIES struct config_list
#define CONFIG_FIELD_FILTERS struct config_list
#define CONFIG_FIELD_NETWORKS struct config_list
#define CONFIG_FIELD_ADDRESS_NAMES struct config_list
#define CONFIG_FIELD_RULES struct config_list
#define CONFIG_FIELD_PUBLIC_KEY struct bytes
#define CONFIG_FIELD_ENDPOINT struct bytes
#define CONFIG_FIELD_ENDPOINTS struct config_list

/* It owns no memory: texts and lists point into a blob, an arena or the table. */
struct config {
#define KEY(tag, type, field, ...) CONFIG_FIELD_##type field;
#include "cfgformat/keys.def"
#undef KEY
};

enum config_key_index {
#define KEY(tag, type, field, ...) CONFIG_INDEX_##field,
#include "cfgformat/keys.def"
#undef KEY
    CONFIG_KEY_COUNT
};

struct config_key {
    uint32_t tag;
    enum config_type type;
    size_t offset;     /* in struct config */
    const char *name;  /* with its section, as in "network.mode" */
    const char *since; /* the first release that knows it */
    const char *help;
    union config_value default_value;
    uint64_t minimum; /* of a number, or of a text's size */
    uint64_t maximum; /* of those, of a choice's index, or of a list's count */
    const char *const *choices;
    uint16_t usual_port; /* of an endpoint that is written without one */
    bool required;
    bool secret;
    bool live; /* nothing built from it at boot would need a reboot to change */
};

extern const struct config_key config_keys[CONFIG_KEY_COUNT];

#define CONFIG_KEY(field) (&config_keys[CONFIG_INDEX_##field])

/* NULL if there is none. */
const struct config_key *config_key_named(struct bytes name);
const struct config_key *config_key_tagged(uint64_t tag);

enum config_shape config_shape_of(const struct config_key *key);
bool config_key_is_text(const struct config_key *key); /* or a list of texts */
bool config_key_is_set(const struct config_key *key);

void config_set_defaults(struct config *config);
union config_value config_get(const struct config *config, const struct config_key *key);
void config_set(struct config *config, const struct config_key *key, union config_value value);
bool config_values_equal(const struct config_key *key, union config_value a, union config_value b);
bool config_is_default(const struct config *config, const struct config_key *key);

/* Whether going from one to the other changes this key in a way that takes a reboot. */
bool config_takes_reboot(const struct config_key *key, const struct config *a,
                         const struct config *b);

/* The canonical order of a set, which is that of its items' CBOR encodings. */
int config_compare_items(struct bytes a, struct bytes b);

/* Sorts in place and drops duplicates. */
struct config_list config_make_set(struct bytes *items, size_t count);

bool config_set_contains(struct config_list set, struct bytes item);

/* The same two for the set of any key. ADDRESS_NAMES and RULES are ordered by their heads alone. */
int config_compare_members(const struct config_key *key, struct bytes a, struct bytes b);
bool config_has_member(const struct config_key *key, struct config_list set, struct bytes item);

/* The parts of an ADDRESS, INTERFACE_ADDRESS or ENDPOINT; 0 where the key is not set. */
uint32_t config_address(struct bytes value);
unsigned config_prefix_length(struct bytes value);
uint16_t config_port(struct bytes value);
