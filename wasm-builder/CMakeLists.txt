# The hosted flavours are for the fuzzer and the linter.
urmqtt_library(builder FLAVOURS ${HOSTED_FLAVOURS} USES factory)

# A CMake project has one compiler, so Debian's Emscripten gets each library's sources and settings
# from the host flavour. A developer's other emcc, and its variables, must not change the bytes.
set(emcc env -i PATH=/usr/bin LC_ALL=C PYTHONDONTWRITEBYTECODE=1)
if(CMAKE_C_COMPILER_LAUNCHER STREQUAL ccache)
    execute_process(COMMAND ccache --get-config cache_dir OUTPUT_VARIABLE ccache_dir
        OUTPUT_STRIP_TRAILING_WHITESPACE WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
        COMMAND_ERROR_IS_FATAL ANY)
    list(APPEND emcc EM_COMPILER_WRAPPER=ccache CCACHE_DIR=${ccache_dir} CCACHE_NOHASHDIR=1
        CCACHE_NAMESPACE=wasm$ENV{CCACHE_NAMESPACE})
endif()
list(APPEND emcc /usr/bin/emcc)
file(GLOB headers CONFIGURE_DEPENDS *.h ../cfgformat/*.h ../cfgformat/*.def ../kernel/base/*.h
    ../kernel/access/*.h ../kernel/crypto/*.h ../kernel/tls/*.h ../urmqtt-config/lib/*.h)
get_directory_property(prefix_maps COMPILE_OPTIONS)
list(FILTER prefix_maps INCLUDE REGEX "^-ffile-prefix-map=")

foreach(library builder factory access tls crypto base cfgformat cbor sodium bearssl)
    get_target_property(sources ${library}.host SOURCES)
    set(includes $<TARGET_PROPERTY:${library}.host,INCLUDE_DIRECTORIES>)
    set(defines $<TARGET_PROPERTY:${library}.host,COMPILE_DEFINITIONS>)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${library}.o)
    if(library MATCHES "^(cbor|sodium|bearssl)$")
        # WebAssembly has no instruction for the wide products that HAVE_TI_MODE asks for.
        set(flags -w -UHAVE_TI_MODE)
        set(own_headers "")
    else()
        set(flags -std=gnu17 -Wall -Wextra -Werror)
        set(own_headers ${headers})
    endif()
    add_custom_command(OUTPUT ${object} DEPENDS ${sources} ${own_headers}
        COMMAND ${emcc} -r -Os ${prefix_maps} "-I$<JOIN:${includes},;-I>"
            "$<$<BOOL:${defines}>:-D$<JOIN:${defines},;-D>>" ${flags} ${sources} -o ${object}
        COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects ${object})
endforeach()

set(module ${PROJECT_BINARY_DIR}/builder.wasm)
add_custom_command(OUTPUT ${module} DEPENDS ${objects}
    COMMAND ${emcc} -Os --no-entry -sSTANDALONE_WASM -sALLOW_MEMORY_GROWTH -sMALLOC=emmalloc
        -sINITIAL_MEMORY=2MB -sTOTAL_STACK=1MB ${objects} -o ${module}
    VERBATIM)
add_custom_target(builder-module DEPENDS ${module})
