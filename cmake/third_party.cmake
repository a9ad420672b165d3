# Builds the parts of each pinned library that we use, without the library's own build system.

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/sources.txt)
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/sources.txt pins REGEX "^[a-z]")
foreach(pin IN LISTS pins)
    string(REGEX MATCH "^([^ ]+) .* ([0-9a-f]+)$" _ "${pin}")
    string(SUBSTRING ${CMAKE_MATCH_2} 0 12 short_hash)
    set(${CMAKE_MATCH_1}_DIR ${URMQTT_CACHE}/sources/${CMAKE_MATCH_1}-${short_hash})
    if(NOT IS_DIRECTORY ${${CMAKE_MATCH_1}_DIR})
        message(FATAL_ERROR "The source of ${CMAKE_MATCH_1} is missing; run scripts/build")
    endif()
endforeach()

set(generated ${PROJECT_BINARY_DIR}/third-party)

block()
    set(CBOR_VERSION_MAJOR 0)
    set(CBOR_VERSION_MINOR 10)
    set(CBOR_VERSION_PATCH 2)
    set(CBOR_BUFFER_GROWTH 2)
    set(CBOR_MAX_STACK_SIZE 16)
    set(CBOR_RESTRICT_SPECIFIER restrict)
    configure_file(${libcbor_DIR}/src/cbor/configuration.h.in ${generated}/cbor/configuration.h)
    file(CONFIGURE OUTPUT ${generated}/cbor/cbor_export.h CONTENT "#define CBOR_EXPORT\n")

    set(sources streaming.c callbacks.c encoding.c internal/loaders.c internal/encoders.c)
    list(TRANSFORM sources PREPEND ${libcbor_DIR}/src/cbor/)
    urmqtt_library(cbor THIRD_PARTY SOURCES ${sources} INCLUDES ${libcbor_DIR}/src ${generated})
endblock()

block()
    set(top ${libsodium_DIR}/src/libsodium)
    set(VERSION 1.0.18)
    set(SODIUM_LIBRARY_VERSION_MAJOR 10)
    set(SODIUM_LIBRARY_VERSION_MINOR 3)
    configure_file(${top}/include/sodium/version.h.in ${generated}/sodium/version.h)

    set(sources
        crypto_aead/chacha20poly1305/sodium/*.c
        crypto_core/ed25519/ref10/*.c
        crypto_generichash/blake2b/ref/*.c
        crypto_hash/sha512/cp/*.c
        crypto_onetimeauth/poly1305/*.c
        crypto_onetimeauth/poly1305/donna/*.c
        crypto_scalarmult/curve25519/*.c
        crypto_scalarmult/curve25519/ref10/*.c
        crypto_shorthash/siphash24/ref/shorthash_siphash24_ref.c
        crypto_sign/ed25519/*.c
        crypto_sign/ed25519/ref10/[ks]*.c
        crypto_sign/ed25519/ref10/open.c
        crypto_stream/chacha20/*.c
        crypto_stream/chacha20/ref/*.c
        crypto_verify/sodium/*.c
        sodium/core.c
        sodium/utils.c)
    list(TRANSFORM sources PREPEND ${top}/)
    urmqtt_library(sodium THIRD_PARTY SOURCES ${sources}
        INCLUDES ${top}/include ${top}/include/sodium ${generated} ${generated}/sodium
        DEFINES CONFIGURED=1 NATIVE_LITTLE_ENDIAN HAVE_TI_MODE HAVE_WEAK_SYMBOLS HAVE_INLINE_ASM)

    # For minisign's secret keys, which only the tools read.
    set(scrypt ${top}/crypto_pwhash/scryptsalsa208sha256)
    file(GLOB sources ${top}/crypto_auth/hmacsha256/*.c
        ${top}/crypto_hash/sha256/cp/*.c ${top}/sodium/codecs.c
        ${scrypt}/nosse/*.c ${scrypt}/pbkdf2-sha256.c ${scrypt}/scrypt_platform.c)
    foreach(flavour IN LISTS HOSTED_FLAVOURS)
        target_sources(sodium.${flavour} PRIVATE ${sources})
        target_include_directories(sodium.${flavour} SYSTEM PUBLIC ${scrypt})
    endforeach()
endblock()

block()
    set(sources
        aead/gcm.c codec/*.c
        ec/ec_all_m31.c ec/ec_c25519_m31.c ec/ec_curve25519.c ec/ec_keygen.c ec/ec_p256_m31.c
        ec/ec_prime_i31.c ec/ec_pubkey.c ec/ec_secp*.c ec/ecdsa_atr.c ec/ecdsa_i31_*.c
        ec/ecdsa_rta.c
        hash/dig_*.c hash/ghash_ctmul64.c hash/mgf1.c hash/multihash.c
        hash/sha*.c int/i31_*.c int/i32_div32.c int/i62_*.c mac/hmac.c rand/hmac_drbg.c
        rsa/rsa_i31_*.c rsa/rsa_i62_*.c rsa/rsa_pkcs1_*.c
        symcipher/aes_common.c symcipher/aes_ct64*.c
        rand/sysrng.c ssl/prf.c ssl/prf_sha*.c ssl/ssl_engine.c ssl/ssl_hs_server.c
        ssl/ssl_rec_chapol.c ssl/ssl_rec_gcm.c ssl/ssl_server.c
        symcipher/chacha20_ct.c symcipher/poly1305_ctmul.c
        hash/md5.c symcipher/des_ct*.c symcipher/des_support.c
        x509/asn1enc.c x509/encode_*.c x509/skey_decoder.c x509/x509_decoder.c x509/x509_minimal.c)
    list(TRANSFORM sources PREPEND ${bearssl_DIR}/src/)
    urmqtt_library(bearssl THIRD_PARTY SOURCES ${sources}
        INCLUDES ${bearssl_DIR}/inc ${bearssl_DIR}/src
        DEFINES BR_USE_UNIX_TIME=0 BR_USE_URANDOM=0 BR_RDRAND=0)
endblock()

# BoringSSL's C and assembly as ring ships them. Each file is empty for the other architecture.
block()
    set(top ${rust-ring_DIR})
    set(x86_64 aesni-x86_64 ghash-x86_64 p256-x86_64-asm sha256-x86_64)
    set(aarch64 aesv8-armx aesv8-gcm-armv8 ghashv8-armx p256-armv8-asm sha256-armv8)
    list(TRANSFORM x86_64 REPLACE ".+" "pregenerated/\\0-elf.S")
    list(TRANSFORM aarch64 REPLACE ".+" "pregenerated/\\0-linux64.S")
    set(sources ${x86_64} ${aarch64} crypto/fipsmodule/ec/p256-nistz.c crypto/limbs/limbs.c
        crypto/curve25519/curve25519_64_adx.c third_party/fiat/asm/*.S)
    list(TRANSFORM sources PREPEND ${top}/)
    urmqtt_library(ring THIRD_PARTY SOURCES ${sources} INCLUDES ${top}/include ${top}/pregenerated
        DEFINES RING_CORE_NOSTDLIBINC NDEBUG)
endblock()
