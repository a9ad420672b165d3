#include "urmqtt-config/lib/mosquitto/options.h"

#define OPTION(option_name, option_id, option_scope, option_form, ...) \
    {.name = (option_name),                                            \
     .id = OPTION_##option_id,                                         \
     .scope = SCOPE_##option_scope,                                    \
     .form = FORM_##option_form,                                       \
     __VA_ARGS__}
#define UNSUPPORTED(option_name, reason, ...) \
    {.name = (option_name), .verdict = VERDICT_UNSUPPORTED, .why = (reason), __VA_ARGS__}
#define NEEDLESS(option_name, reason) \
    {.name = (option_name), .verdict = VERDICT_CHANGED, .why = (reason)}

#define NO_BRIDGE "urMQTT makes no connections; let the other broker bridge to this one"
#define NO_DATABASE_FILE "the broker's disk has no files, and mosquitto.db is not read"
#define NO_PLUGIN "urMQTT loads no plugins"
#define NO_PROCESS "left out: there is no operating system around the broker"
#define NO_WEBSOCKETS "urMQTT has no WebSockets"
#define NO_AUTOSAVE "left out: on a disk, a message is saved before it is acknowledged"
#define DISK_DECIDES                                                                             \
    "sessions and retained messages outlast a reboot if the broker is installed on a disk, and " \
    "only then; see storage.mode"
#define FIXED_SUITES "the cipher suites are fixed: ECDHE with AEAD"
#define OWN_LOG "left out: the log goes to the console, as observability.log_level says"

static const struct mosquitto_option options[] = {
    OPTION("include_dir", INCLUDE_DIR, GLOBAL, PATH),
    OPTION("listener", LISTENER, GLOBAL, NUMBER),
    OPTION("per_listener_settings", PER_LISTENER_SETTINGS, GLOBAL, BOOLEAN),
    OPTION("clientid_prefixes", CLIENTID_PREFIXES, GLOBAL, TEXT),
    OPTION("max_inflight_messages", MAX_INFLIGHT_MESSAGES, GLOBAL, NUMBER),
    OPTION("max_packet_size", MAX_PACKET_SIZE, GLOBAL, NUMBER),
    OPTION("max_queued_bytes", MAX_QUEUED_BYTES, GLOBAL, NUMBER),
    OPTION("max_queued_messages", MAX_QUEUED_MESSAGES, GLOBAL, NUMBER),
    OPTION("message_size_limit", MESSAGE_SIZE_LIMIT, GLOBAL, NUMBER),
    OPTION("persistent_client_expiration", PERSISTENT_CLIENT_EXPIRATION, GLOBAL, DURATION),
    OPTION("retain_available", RETAIN_AVAILABLE, GLOBAL, BOOLEAN),

    OPTION("acl_file", ACL_FILE, SECURITY, PATH),
    OPTION("allow_anonymous", ALLOW_ANONYMOUS, SECURITY, BOOLEAN),
    OPTION("allow_zero_length_clientid", ALLOW_ZERO_LENGTH_CLIENTID, SECURITY, BOOLEAN),
    OPTION("password_file", PASSWORD_FILE, SECURITY, PATH),
    OPTION("auth_plugin", PLUGIN, SECURITY, TEXT, .why = NO_PLUGIN),
    OPTION("plugin", PLUGIN, SECURITY, TEXT, .why = NO_PLUGIN),

    OPTION("bind_address", BIND_ADDRESS, DEFAULT_LISTENER, TEXT),
    OPTION("port", PORT, DEFAULT_LISTENER, NUMBER),

    OPTION("bind_interface", BIND_INTERFACE, LISTENER, TEXT),
    OPTION("cafile", CAFILE, LISTENER, PATH),
    OPTION("capath", CAPATH, LISTENER, PATH),
    OPTION("certfile", CERTFILE, LISTENER, PATH),
    OPTION("crlfile", CRLFILE, LISTENER, PATH),
    OPTION("keyfile", KEYFILE, LISTENER, PATH),
    OPTION("max_connections", MAX_CONNECTIONS, LISTENER, NUMBER),
    OPTION("max_topic_alias", MAX_TOPIC_ALIAS, LISTENER, NUMBER),
    OPTION("mount_point", MOUNT_POINT, LISTENER, TEXT),
    OPTION("protocol", PROTOCOL, LISTENER, CHOICE, .choices = {"mqtt", "websockets"}),
    OPTION("psk_hint", PSK_HINT, LISTENER, TEXT),
    OPTION("require_certificate", REQUIRE_CERTIFICATE, LISTENER, BOOLEAN),
    OPTION("socket_domain", SOCKET_DOMAIN, LISTENER, CHOICE, .choices = {"ipv4", "ipv6"}),
    OPTION("tls_keyform", TLS_KEYFORM, LISTENER, CHOICE, .choices = {"pem", "engine"}),
    OPTION("tls_version", TLS_VERSION, LISTENER, CHOICE,
           .choices = {"tlsv1.2", "tlsv1.3", "tlsv1.1"}),
    OPTION("use_identity_as_username", USE_IDENTITY_AS_USERNAME, LISTENER, BOOLEAN),
    OPTION("use_subject_as_username", USE_SUBJECT_AS_USERNAME, LISTENER, BOOLEAN),
    OPTION("use_username_as_clientid", USE_USERNAME_AS_CLIENTID, LISTENER, BOOLEAN),

    UNSUPPORTED("allow_duplicate_messages",
                "a client gets a message once, however its filters overlap", .ours = "false"),
    UNSUPPORTED("auto_id_prefix", "the broker makes up client ids in its own form"),
    UNSUPPORTED("check_retain_source", "rights are checked when a message is published",
                .ours = "false"),
    UNSUPPORTED("max_inflight_bytes", "only the number of messages in flight is limited",
                .ours = "0"),
    UNSUPPORTED("max_keepalive", "each client's own keep-alive holds", .ours = "65535"),
    UNSUPPORTED("max_qos", "QoS 0, 1 and 2 are always served", .ours = "2"),
    UNSUPPORTED("maximum_qos", "QoS 0, 1 and 2 are always served", .ours = "2"),
    UNSUPPORTED("memory_limit", "the broker has the machine's memory, less memory.min_free_mb",
                .ours = "0"),
    UNSUPPORTED("queue_qos0_messages", "QoS 0 is not queued for a client that is away",
                .ours = "false"),
    UNSUPPORTED("sys_interval", "$SYS is refreshed every 10 s", .ours = "10"),
    UNSUPPORTED("upgrade_outgoing_qos", "a message's QoS is never raised", .ours = "false"),

    NEEDLESS("persistence", DISK_DECIDES),
    NEEDLESS("retained_persistence", DISK_DECIDES),
    NEEDLESS("autosave_interval", NO_AUTOSAVE),
    NEEDLESS("autosave_on_changes", NO_AUTOSAVE),
    UNSUPPORTED("persistence_file", NO_DATABASE_FILE),
    UNSUPPORTED("persistence_location", NO_DATABASE_FILE),

    UNSUPPORTED("auth_opt_", NO_PLUGIN),
    UNSUPPORTED("plugin_opt_", NO_PLUGIN),
    UNSUPPORTED("auth_plugin_deny_special_chars", NO_PLUGIN),
    UNSUPPORTED("psk_file", "urMQTT has no pre-shared keys"),
    UNSUPPORTED("ciphers", FIXED_SUITES),
    UNSUPPORTED("ciphers_tls1.3", FIXED_SUITES),
    UNSUPPORTED("dhparamfile", FIXED_SUITES),
    UNSUPPORTED("tls_engine", "urMQTT has no OpenSSL engines"),
    UNSUPPORTED("tls_engine_kpass_sha1", "urMQTT has no OpenSSL engines"),
    UNSUPPORTED("http_dir", NO_WEBSOCKETS),
    UNSUPPORTED("websockets_headers_size", NO_WEBSOCKETS),
    UNSUPPORTED("websockets_log_level", NO_WEBSOCKETS),

    NEEDLESS("connection_messages", OWN_LOG),
    NEEDLESS("log_dest", OWN_LOG),
    NEEDLESS("log_facility", OWN_LOG),
    NEEDLESS("log_timestamp", OWN_LOG),
    NEEDLESS("log_timestamp_format", OWN_LOG),
    NEEDLESS("log_type", OWN_LOG),
    NEEDLESS("pid_file", NO_PROCESS),
    NEEDLESS("user", NO_PROCESS),
    NEEDLESS("retry_interval", "left out: Mosquitto ignores it too"),
    NEEDLESS("set_tcp_nodelay", "left out: the broker never holds back a small packet"),

    UNSUPPORTED("connection", NO_BRIDGE),
    UNSUPPORTED("bridge_", NO_BRIDGE),
    UNSUPPORTED("local_", NO_BRIDGE),
    UNSUPPORTED("remote_", NO_BRIDGE),
    UNSUPPORTED("address", NO_BRIDGE),
    UNSUPPORTED("addresses", NO_BRIDGE),
    UNSUPPORTED("cleansession", NO_BRIDGE),
    UNSUPPORTED("clientid", NO_BRIDGE),
    UNSUPPORTED("idle_timeout", NO_BRIDGE),
    UNSUPPORTED("keepalive_interval", NO_BRIDGE),
    UNSUPPORTED("notification_topic", NO_BRIDGE),
    UNSUPPORTED("notifications", NO_BRIDGE),
    UNSUPPORTED("notifications_local_only", NO_BRIDGE),
    UNSUPPORTED("password", NO_BRIDGE),
    UNSUPPORTED("restart_timeout", NO_BRIDGE),
    UNSUPPORTED("round_robin", NO_BRIDGE),
    UNSUPPORTED("start_type", NO_BRIDGE),
    UNSUPPORTED("threshold", NO_BRIDGE),
    UNSUPPORTED("topic", NO_BRIDGE),
    UNSUPPORTED("try_private", NO_BRIDGE),
    UNSUPPORTED("username", NO_BRIDGE),
};

const struct mosquitto_option *mosquitto_option_named(struct bytes name)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        struct bytes known = bytes_of_string(options[i].name);
        bool is_prefix = known.data[known.size - 1] == '_';
        if (is_prefix ? bytes_start_with(name, known) : bytes_equal(name, known)) {
            return &options[i];
        }
    }
    return NULL;
}
