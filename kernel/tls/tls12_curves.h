/* BearSSL's engine gets its curves from us, so TLS 1.2 runs the code that the self-test checks. */
#pragma once

#include <bearssl_ssl.h>

/* Sets the engine's ECDHE, and its verification of ECDSA. */
void tls12_curves_lend(br_ssl_engine_context *engine);
