# Links the bootable kernel.

set(URMQTT_PINNED_SIGNER "" CACHE STRING
    "An Ed25519 public key in 64 hex digits: the kernel then takes only what that key has signed")
string(LENGTH "${URMQTT_PINNED_SIGNER}" digits)
if(NOT digits MATCHES "^(0|64)$" OR URMQTT_PINNED_SIGNER MATCHES "[^0-9a-fA-F]")
    message(FATAL_ERROR "URMQTT_PINNED_SIGNER must be empty, or 64 hexadecimal digits")
endif()

function(urmqtt_link_bare target flavour script map)
    # For a bare target, clang would hand the link to gcc.
    target_link_options(${target} PRIVATE --target=${flavour}-linux-gnu -fuse-ld=lld -nostdlib
        -static-pie LINKER:--apply-dynamic-relocs
        -T${script} LINKER:--gc-sections,--build-id=none,-z,norelro,-Map=${map})
endfunction()

include(sandbox/sandbox.cmake)

# The rest of main/ is the library `core`, or another program's.
file(GLOB main CONFIGURE_DEPENDS main/*.c)
list(FILTER main EXCLUDE REGEX "/(hosted[a-z_]*|release)\\.c$")
get_target_property(in_core core.host SOURCES)
list(REMOVE_ITEM main ${in_core})
foreach(flavour IN LISTS KERNEL_FLAVOURS)
    file(GLOB sources CONFIGURE_DEPENDS arch/${flavour}/*.[cS] arch/bare/*.c base/libc/*.c)
    add_library(machine.${flavour} OBJECT EXCLUDE_FROM_ALL ${sources} ${main})
    urmqtt_embed(database-program ${flavour} database_program)
    target_link_libraries(machine.${flavour}
        PUBLIC arch.${flavour} drivers.${flavour} core.${flavour} diagnosis.${flavour}
        database-program-image.${flavour})
    urmqtt_own_source(machine.${flavour} ${flavour})
endforeach()

# urmqtt_kernel(NAME FLAVOUR EDITION_SOURCES PINNED_SIGNER): the target NAME-FLAVOUR, which makes
# FLAVOUR/NAME for the loader and, beside it, NAME.elf with symbols and NAME.map.
function(urmqtt_kernel name flavour edition signer)
    set(loadable_x86_64 --strip-sections)
    set(loadable_aarch64 --output-target=binary)
    set(target ${name}-${flavour})
    set(script ${PROJECT_SOURCE_DIR}/kernel/arch/${flavour}/kernel.ld)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${flavour}/${name})
    add_executable(${target} EXCLUDE_FROM_ALL ${edition})
    urmqtt_own_source(${target} ${flavour})
    string(REGEX REPLACE "(..)" "\\\\x\\1" escapes "${signer}")
    target_compile_definitions(${target} PRIVATE PINNED_SIGNER="${escapes}")
    target_link_libraries(${target} PRIVATE machine.${flavour})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}.elf LINK_DEPENDS ${script}
        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${flavour})
    urmqtt_link_bare(${target} ${flavour} ${script} ${output}.map)
    add_custom_command(TARGET ${target} POST_BUILD BYPRODUCTS ${output} ${output}.map
        COMMAND llvm-objcopy-19 ${loadable_${flavour}} ${output}.elf ${output} VERBATIM)
endfunction()

foreach(flavour IN LISTS KERNEL_FLAVOURS)
    urmqtt_kernel(kernel ${flavour} main/release.c "${URMQTT_PINNED_SIGNER}")
endforeach()
