#include "cfgformat/rules.h"

#include <inttypes.h>

#include "cfgformat/access_rule.h"
#include "cfgformat/account.h"
#include "cfgformat/prefix.h"
#include "cfgformat/revocation.h"
#include "cfgformat/text.h"
#include "cfgformat/topic.h"

enum {
    MIN_MTU = 576
}; /* RFC 791: what every host must take */

static bool check_size(struct bytes value, uint64_t least, uint64_t most, struct writer *why)
{
    return (value.size >= least && value.size <= most) ||
           refuse(why, "it is %zu bytes long; use %" PRIu64 " to %" PRIu64, value.size, least,
                  most);
}

static bool check_rate(uint64_t rate, struct writer *why)
{
    uint64_t count = config_rate_count(rate);
    return (count >= 1 && count <= CONFIG_MAX_RATE_COUNT &&
            config_rate_unit(rate) <= CONFIG_PER_HOUR) ||
           refuse(why, "it is no rate; use 1 to %d per second, minute or hour",
                  CONFIG_MAX_RATE_COUNT);
}

static bool check_text(struct bytes text, uint64_t least, uint64_t most, struct writer *why)
{
    return check_size(text, least, most, why) &&
           (text_is_printable(text) ||
            refuse(why, "it has a control character or is not UTF-8; use printable text"));
}

bool config_check_name(struct bytes name, struct writer *why)
{
    return check_text(name, 1, CONFIG_MAX_IDENTITY_SIZE, why);
}

static bool check_identity(struct bytes identity, struct writer *why)
{
    return config_check_name(identity, why) &&
           (bytes_find(identity, '*') >= identity.size - 1 ||
            refuse(why, "\"%.*s\" has a * inside; use an exact name or \"prefix*\"",
                   BYTES_ARG(identity)));
}

static bool check_filter(struct bytes filter, struct writer *why)
{
    if (!check_text(filter, 1, CONFIG_MAX_FILTER_SIZE, why)) {
        return false;
    }
    if (!topic_filter_is_valid(filter)) {
        return refuse(why, "\"%.*s\" is no topic filter; let + fill a level, and # the last one",
                      BYTES_ARG(filter));
    }
    for (struct topic_levels levels = topic_levels_of(filter); levels.more;) {
        struct bytes level = topic_next_level(&levels);
        if ((bytes_contain(level, '{') || bytes_contain(level, '}')) &&
            !bytes_equal(level, BYTES("{id}")) && !bytes_equal(level, BYTES("{client}"))) {
            return refuse(why, "\"%.*s\" is no placeholder; let {id} or {client} fill a level",
                          BYTES_ARG(level));
        }
    }
    return true;
}

static bool check_rule_entry(struct rule_entry entry, struct bytes id, struct writer *why)
{
    bool is_canonical = entry.effects != 0 && entry.effects == rule_effects_in_force(entry.effects);
    for (struct topic_levels levels = topic_levels_of(entry.filter); levels.more;) {
        is_canonical &= !rule_level_spells(topic_next_level(&levels), id);
    }
    return check_filter(entry.filter, why) &&
           (is_canonical || refuse(why, "a rule is not in its canonical form"));
}

static bool check_rules_of_id(struct bytes item, struct writer *why)
{
    struct reader in = reader_of(item);
    struct bytes id = read_rule_id(&in);
    if (!check_identity(id, why)) {
        return false;
    }
    struct bytes previous = {0};
    size_t count = 0;
    do {
        struct rule_entry entry = read_rule_entry(&in);
        if (!reader_ok(&in)) {
            return refuse(why, "a rule is cut short");
        }
        if (!check_rule_entry(entry, id, why)) {
            return false;
        }
        if (config_compare_items(previous, entry.filter) >= 0) {
            return refuse(why, "a rule's topics are out of order or repeated");
        }
        previous = entry.filter;
        count++;
    } while (reader_more(&in));
    return count <= RULE_MAX_ENTRIES ||
           refuse(why, "\"%.*s\" has %zu topics; use at most %d, with wildcards", BYTES_ARG(id),
                  count, RULE_MAX_ENTRIES);
}

static bool check_prefix(struct bytes head, struct writer *why)
{
    struct prefix prefix = prefix_of(head);
    return (head.size == PREFIX_SIZE && prefix.length <= PREFIX_MAX_LENGTH &&
            prefix_holds(prefix, prefix.address)) ||
           refuse(why, "an item is no IPv4 prefix");
}

static bool check_fewest_prefixes(struct config_list networks, struct writer *why)
{
    for (size_t i = 1; i < networks.count; i++) {
        struct prefix lower = prefix_of(networks.items[i - 1]);
        struct prefix upper = prefix_of(networks.items[i]);
        if (prefix_holds(lower, upper.address) || prefixes_are_halves(lower, upper)) {
            return refuse(why, "two of its prefixes could be one");
        }
    }
    return true;
}

/* RFC 1122 3.2.1.3: not "this network", loopback, multicast or reserved. */
static bool check_host_address(uint32_t address, struct writer *why)
{
    unsigned first = address >> 24;
    return (first != 0 && first != 127 && first < 224) ||
           refuse(why, IPV4_FORMAT " cannot be a host on a network; use the address you were given",
                  IPV4_ARG(address));
}

/* RFC 3021: a /31 has no network or broadcast address, and neither has a /32. */
static bool is_network_or_broadcast(uint32_t address, unsigned prefix_length)
{
    if (prefix_length > 30) {
        return false;
    }
    uint32_t host_mask = UINT32_MAX >> prefix_length;
    return (address & host_mask) == 0 || (address & host_mask) == host_mask;
}

static bool check_interface_address(struct bytes value, struct writer *why)
{
    uint32_t address = config_address(value);
    unsigned prefix_length = config_prefix_length(value);
    if (!check_size(value, 5, 5, why) || !check_host_address(address, why)) {
        return false;
    }
    if (prefix_length < 1 || prefix_length > 32) {
        return refuse(why, "/%u is no prefix length; use 1 to 32", prefix_length);
    }
    return !is_network_or_broadcast(address, prefix_length) ||
           refuse(why, IPV4_FORMAT " is the first or last address of its /%u; use a host's address",
                  IPV4_ARG(address), prefix_length);
}

static bool check_endpoint(struct bytes value, struct writer *why)
{
    return check_size(value, CONFIG_ENDPOINT_SIZE, CONFIG_ENDPOINT_SIZE, why) &&
           check_host_address(config_address(value), why) &&
           (config_port(value) != 0 || refuse(why, "0 is no port; use 1 to 65535"));
}

static bool check_time_server(uint32_t address, struct writer *why)
{
    static const struct prefix private_networks[] = {
        {0x0a000000, 8},  /* RFC 1918 */
        {0xac100000, 12}, /* RFC 1918 */
        {0xc0a80000, 16}, /* RFC 1918 */
        {0x64400000, 10}, /* RFC 6598 */
        {0xa9fe0000, 16}, /* RFC 3927 */
    };
    for (size_t i = 0; i < COUNT_OF(private_networks); i++) {
        if (prefix_holds(private_networks[i], address)) {
            return true;
        }
    }
    return refuse(why,
                  IPV4_FORMAT " is not private, and anyone on the way could forge its answers; use "
                              "a server in 10/8, 172.16/12, 192.168/16, 100.64/10 or 169.254/16",
                  IPV4_ARG(address));
}

bool config_check_item(const struct config_key *key, struct bytes item, struct writer *why)
{
    switch (key->type) {
    case CONFIG_IDENTITIES:
        return check_identity(item, why);
    case CONFIG_FILTERS:
        if (key == CONFIG_KEY(storage_telemetry_topics) && bytes_contain(item, '{')) {
            return refuse(why, "placeholders have no meaning here; use + for any device");
        }
        return check_filter(item, why);
    case CONFIG_NETWORKS:
        return check_prefix(item, why);
    case CONFIG_ADDRESS_NAMES:
        return check_prefix(bytes_head(item, PREFIX_SIZE), why) &&
               config_check_name(bytes_after(item, PREFIX_SIZE), why);
    case CONFIG_RULES:
        return check_rules_of_id(item, why);
    case CONFIG_ENDPOINTS:
        return check_endpoint(item, why) &&
               (key != CONFIG_KEY(time_servers) || check_time_server(config_address(item), why));
    case CONFIG_ACCOUNTS: {
        struct account account = account_of(item);
        return account_check(&account, why);
    }
    case CONFIG_REVOCATIONS:
        return revocation_is_valid(item) ||
               refuse(why, "a serial number is padded, or longer than %d bytes",
                      REVOCATION_MAX_SERIAL_SIZE);
    default:
        return check_size(item, 1, CONFIG_MAX_DER_SIZE, why);
    }
}

static bool check_list(const struct config_key *key, struct config_list list, struct writer *why)
{
    if (list.count > key->maximum) {
        return refuse(why, "it has %zu items; use at most %" PRIu64, list.count, key->maximum);
    }
    for (size_t i = 0; i < list.count; i++) {
        if (!config_check_item(key, list.items[i], why)) {
            return false;
        }
        if (config_key_is_set(key) && i > 0 &&
            config_compare_members(key, list.items[i - 1], list.items[i]) >= 0) {
            return refuse(why, "its items are out of order or repeated");
        }
    }
    return true;
}

bool config_check_value(const struct config_key *key, union config_value value, struct writer *why)
{
    if (config_values_equal(key, value, key->default_value)) {
        return true;
    }
    switch (key->type) {
    case CONFIG_NUMBER:
    case CONFIG_CHOICE:
    case CONFIG_BOOLEAN:
        return (value.number >= key->minimum && value.number <= key->maximum) ||
               refuse(why, "%" PRIu64 " is out of bounds; use %" PRIu64 " to %" PRIu64,
                      value.number, key->minimum, key->maximum);
    case CONFIG_RATE:
        return value.number == 0 || check_rate(value.number, why);
    case CONFIG_TEXT:
        return check_text(value.bytes, key->minimum, key->maximum, why);
    case CONFIG_ADDRESS:
        return check_size(value.bytes, 4, 4, why) &&
               check_host_address(config_address(value.bytes), why);
    case CONFIG_INTERFACE_ADDRESS:
        return check_interface_address(value.bytes, why);
    case CONFIG_ENDPOINT:
        return check_endpoint(value.bytes, why);
    case CONFIG_PUBLIC_KEY:
        return check_size(value.bytes, CONFIG_PUBLIC_KEY_SIZE, CONFIG_PUBLIC_KEY_SIZE, why);
    case CONFIG_PRIVATE_KEY:
        return check_size(value.bytes, 1, CONFIG_MAX_DER_SIZE, why);
    case CONFIG_ACCOUNTS:
        return check_list(key, value.list, why) &&
               (account_names_are_unique(value.list) || refuse(why, "a user name is repeated"));
    case CONFIG_NETWORKS:
        return check_list(key, value.list, why) && check_fewest_prefixes(value.list, why);
    case CONFIG_ADDRESS_NAMES:
    case CONFIG_RULES:
    case CONFIG_CHAIN:
    case CONFIG_CERTIFICATES:
    case CONFIG_REVOCATIONS:
    case CONFIG_IDENTITIES:
    case CONFIG_FILTERS:
    case CONFIG_ENDPOINTS:
        return check_list(key, value.list, why);
    }
    return false;
}

struct verdict {
    config_problem_fn *report;
    void *context;
    bool valid;
};

static void forbid(struct verdict *verdict, bool broken, const struct config_key *key,
                   const char *why)
{
    if (broken) {
        verdict->valid = false;
        verdict->report(verdict->context, key, why);
    }
}

static void check_network(const struct config *config, struct verdict *verdict)
{
    uint32_t address = config_address(config->network_address);
    uint32_t gateway = config_address(config->network_gateway);
    unsigned prefix_length = config_prefix_length(config->network_address);
    bool dhcp_only = config->network_mode == CONFIG_NETWORK_DHCP;
    const char *unused = "it has no effect while network.mode is \"dhcp\"; "
                         "set the mode to \"static\" or \"auto\", or remove it";

    forbid(verdict, !dhcp_only && address == 0, CONFIG_KEY(network_address),
           "it is missing, and network.mode needs it; give one such as \"192.0.2.10/24\"");
    forbid(verdict, dhcp_only && address != 0, CONFIG_KEY(network_address), unused);
    forbid(verdict, dhcp_only && gateway != 0, CONFIG_KEY(network_gateway), unused);
    forbid(verdict, config->network_mtu > 0 && config->network_mtu < MIN_MTU,
           CONFIG_KEY(network_mtu), "it is too small for IPv4; use 576 to 1500, or 0");
    if (address != 0 && gateway != 0) {
        bool same_network = ((uint64_t)(address ^ gateway) >> (32 - prefix_length)) == 0;
        forbid(verdict, gateway == address, CONFIG_KEY(network_gateway),
               "it is the broker's own address; give the router's");
        forbid(verdict, same_network && is_network_or_broadcast(gateway, prefix_length),
               CONFIG_KEY(network_gateway),
               "it is the first or last address of the network; give the router's");
    }
}

/* All private and shared address space together is well within a /6. */
static bool is_much_of_the_internet(struct config_list networks)
{
    uint64_t addresses = 0;
    for (size_t i = 0; i < networks.count; i++) {
        addresses += prefix_span(prefix_of(networks.items[i]));
    }
    return addresses > prefix_span((struct prefix){.length = 6});
}

static void check_plain_listener(const struct config *config, struct verdict *verdict)
{
    bool is_wide = is_much_of_the_internet(config->plaintext_allow_from);
    bool has_networks = config->plaintext_allow_from.count > 0;
    uint64_t auth = config->plaintext_auth;

    forbid(verdict, config->plaintext_port == config->network_mqtt_tls_port,
           CONFIG_KEY(plaintext_port), "it is the same as network.mqtt_tls_port; change one");
    forbid(verdict, !has_networks, CONFIG_KEY(plaintext_allow_from),
           "it is missing, and plaintext.enabled needs it; "
           "list the networks that may connect, as in [\"192.168.1.0/24\"]");
    forbid(verdict, is_wide && !config->plaintext_allow_from_anywhere,
           CONFIG_KEY(plaintext_allow_from),
           "it opens plain MQTT to the internet, with more addresses than a /6; list your own "
           "networks, or set plaintext.allow_from_anywhere = true");
    forbid(verdict, has_networks && !is_wide && config->plaintext_allow_from_anywhere,
           CONFIG_KEY(plaintext_allow_from_anywhere),
           "it has no effect, as plaintext.allow_from still decides; "
           "put \"0.0.0.0/0\" there, or remove it");
    forbid(verdict, auth == CONFIG_PLAIN_AUTH_IP && config->plaintext_ip_identities.count == 0,
           CONFIG_KEY(plaintext_ip_identities),
           "it is missing, and plaintext.auth = \"ip\" needs it; "
           "give some, as in [{ from = \"192.168.1.7\", id = \"boiler\" }]");
    forbid(verdict, auth != CONFIG_PLAIN_AUTH_IP && config->plaintext_ip_identities.count > 0,
           CONFIG_KEY(plaintext_ip_identities),
           "it has no effect; set plaintext.auth = \"ip\", or remove it");
    forbid(verdict,
           auth != CONFIG_PLAIN_AUTH_ANONYMOUS &&
               !config_is_default(config, CONFIG_KEY(plaintext_anonymous_identity)),
           CONFIG_KEY(plaintext_anonymous_identity),
           "it has no effect; set plaintext.auth = \"anonymous\", or remove it");
}

static void check_control(const struct config *config, struct verdict *verdict)
{
    bool has_key = config->control_public_key.size > 0;
    bool has_ids = config->control_service_ids.count > 0;
    forbid(verdict, has_ids && !has_key, CONFIG_KEY(control_public_key),
           "it is missing, and control.service_ids needs it; `urmqtt-config keygen` makes one");
    forbid(verdict, has_key && !has_ids, CONFIG_KEY(control_public_key),
           "it has no effect while control.service_ids is empty; "
           "list who may send commands there, or remove it");
}

static void check_boot_entry(const struct config *config, struct verdict *verdict)
{
    uint64_t entry = config->boot_entry;
    bool measures = entry == CONFIG_BOOT_DIAGNOSTIC || entry == CONFIG_BOOT_DIAG_SERVE;
    forbid(verdict, entry == CONFIG_BOOT_INSTALL && config->storage_mode == CONFIG_STORAGE_RAM,
           CONFIG_KEY(boot_entry),
           "it writes to a disk, which storage.mode = \"ram\" forbids; remove one of the two");
    forbid(verdict, measures && !config->storage_diagnostic, CONFIG_KEY(boot_entry),
           "that entry is not offered; set storage.diagnostic = true, or choose another");
}

bool config_enrols(const struct config *config)
{
    return config->tls_cert.count == 0 && config->tls_key.size == 0 &&
           config->control_service_ids.count > 0;
}

bool config_check_rules(const struct config *config, config_problem_fn *report, void *context)
{
    struct verdict verdict = {report, context, true};
    bool enrols = config_enrols(config);
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        const struct config_key *key = &config_keys[i];
        forbid(&verdict, key->required && config_is_default(config, key) && !enrols, key,
               "it is missing; no broker can serve without it");
    }
    forbid(&verdict, enrols && config->accounts_file.count > 0, CONFIG_KEY(accounts_file),
           "an image without tls.key is to hold no secret; bring the accounts with the first push");
    forbid(&verdict,
           config->control_service_ids.count > 0 &&
               config->tls_client_auth == CONFIG_CLIENT_AUTH_PASSWORD,
           CONFIG_KEY(control_service_ids),
           "these need certificates, which are not asked for; set tls.client_auth = \"either\"");
    forbid(&verdict,
           config->trust_operational.count == 0 &&
               config->tls_client_auth != CONFIG_CLIENT_AUTH_PASSWORD,
           CONFIG_KEY(trust_operational),
           "it is missing; give the clients' CA, or set tls.client_auth = \"password\"");
    check_network(config, &verdict);
    if (config->plaintext_enabled) { /* so that this one key switches it off */
        check_plain_listener(config, &verdict);
    }
    forbid(&verdict,
           config->registry_mode == CONFIG_REGISTRY_OPEN && config->registry_allow.count > 0,
           CONFIG_KEY(registry_allow),
           "it has no effect while registry.mode is \"open\"; "
           "set the mode to \"allowlist\", or remove it");
    check_control(config, &verdict);
    check_boot_entry(config, &verdict);

    bool limited = config->memory_heap_limit_mb > 0;
    forbid(&verdict, limited && config->env != CONFIG_ENV_DEV, CONFIG_KEY(memory_heap_limit_mb),
           "it is for development builds; set env = \"dev\", or remove it");
    forbid(&verdict, limited && config->memory_heap_limit_mb <= config->memory_min_free_mb,
           CONFIG_KEY(memory_heap_limit_mb),
           "it leaves nothing above memory.min_free_mb; raise it");
    return verdict.valid;
}
