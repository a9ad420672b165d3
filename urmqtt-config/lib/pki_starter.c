#include "urmqtt-config/lib/pki_starter.h"

#include "urmqtt-config/lib/phrase.h"

static const struct bytes config =
    BYTES_INIT("# An urMQTT broker. File names are relative to this file.\n"
               "# `urmqtt-config show IMAGE --all` lists every key with its value.\n"
               "\n"
               "[tls]\n"
               "cert = \"pki/server.pem\"\n"
               "key = \"pki/server.key\"\n"
               "# Clients to refuse. `urmqtt-config pki revoke` writes this file.\n"
               "# revocation_list = [\"pki/ca.crl\"]\n"
               "\n"
               "[trust]\n"
               "# Whoever holds a certificate from these CAs gets in, under its common name.\n"
               "operational = [\"pki/ca.pem\"]\n"
               "\n"
               "[acl]\n"
               "# A device publishes to devices/ITS-NAME/# and reads devices/ITS-NAME/cmd/#.\n"
               "# Services read all devices and send them commands. Operators read $SYS/#.\n"
               "service_ids = [\"backend\"]\n"
               "operator_ids = [\"operator\"]\n"
               "\n"
               "[control]\n"
               "# For `urmqtt-config control` and `push`. `urmqtt-config keygen` makes the key.\n"
               "# public_key = \"control.pub\"\n"
               "# service_ids = [\"operator\"]\n"
               "\n"
               "[network]\n"
               "# DHCP gives the address, unless you set these:\n"
               "# mode = \"static\"\n"
               "# address = \"192.0.2.10/24\"\n"
               "# gateway = \"192.0.2.1\"\n");

bool pki_make_ca(const struct pki *pki, struct bytes name, uint32_t days, struct pki_issued *out,
                 struct writer *why)
{
    struct phrase made_up = phrase_format("urMQTT CA %08x", (unsigned)csprng_u64(pki->random));
    struct pki_order order = {
        .role = PKI_CA, .name = name.size > 0 ? name : bytes_of_string(made_up.text), .days = days};
    return pki_issue(pki, NULL, &order, out, why);
}

struct pki_order pki_server_order(struct config_list hosts, uint32_t days)
{
    struct bytes first = hosts.count > 0 ? hosts.items[0] : BYTES("");
    bool fits = first.size > 0 && first.size <= PKI_MAX_NAME_SIZE && text_is_printable(first);
    return (struct pki_order){
        .role = PKI_SERVER, .name = fits ? first : BYTES("urMQTT"), .hosts = hosts, .days = days};
}

bool pki_starter_make(const struct pki *pki, struct config_list hosts, struct pki_starter *out,
                      struct writer *why)
{
    struct bytes all_hosts[PKI_MAX_HOSTS];
    if (hosts.count > PKI_MAX_HOSTS - 2) {
        return refuse(why, "there are too many hosts; give at most %d", PKI_MAX_HOSTS - 2);
    }
    bytes_copy(all_hosts, bytes_at(hosts.items, hosts.count * sizeof *hosts.items));
    all_hosts[hosts.count] = BYTES("localhost");
    all_hosts[hosts.count + 1] = BYTES("127.0.0.1");

    *out = (struct pki_starter){
        .config = config,
        .holders = {{.name = "ca"},
                    {.name = "server"},
                    {.name = "backend"},
                    {.name = "operator"},
                    {.name = "device-1"}},
    };
    struct pki_issued *ca = &out->holders[0].issued;
    struct pki_authority authority;
    struct pki_order order =
        pki_server_order((struct config_list){all_hosts, hosts.count + 2}, PKI_SERVER_DAYS);
    bool made = pki_make_ca(pki, BYTES(""), PKI_CA_DAYS, ca, why) &&
                pki_authority_open(pki, (struct config_list){&ca->certificate.der, 1}, ca->pkcs8,
                                   &authority, why) &&
                pki_issue(pki, &authority, &order, &out->holders[1].issued, why);
    for (size_t i = 2; made && i < PKI_STARTER_HOLDERS; i++) {
        order = (struct pki_order){.role = PKI_CLIENT,
                                   .name = bytes_of_string(out->holders[i].name),
                                   .days = PKI_CLIENT_DAYS};
        made = pki_issue(pki, &authority, &order, &out->holders[i].issued, why);
    }
    return made;
}
