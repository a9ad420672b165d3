# The layers, from the bottom. Each includes only what lies below it.
urmqtt_library(base SOURCES base/*.c USES cfgformat ring)
urmqtt_library(crypto SOURCES crypto/*.c USES base)
urmqtt_library(tls SOURCES tls/*.c USES crypto)
urmqtt_library(net SOURCES net/*.c USES crypto)

# The parts of a platform that tests also run on the host.
urmqtt_library(arch SOURCES arch/*.[cS] USES cfgformat)
target_sources(arch.checked PRIVATE
    arch/x86_64/calibration.c arch/x86_64/multiboot.c arch/x86_64/pvh.c arch/aarch64/efi_map.c
    arch/bare/generator.c)
urmqtt_library(drivers SOURCES drivers/*.c USES base)
urmqtt_library(mqtt SOURCES mqtt/*.c USES base)
urmqtt_library(access SOURCES access/*.c USES crypto)
urmqtt_library(broker SOURCES broker/*.c USES mqtt access)
urmqtt_library(database-program SOURCES database/*.c USES broker sqlite)
urmqtt_library(store SOURCES store/*.c USES broker)
urmqtt_library(diagnosis SOURCES diagnosis/*.c USES store)
urmqtt_library(ops SOURCES ops/*.c USES store net tls)
urmqtt_library(core SOURCES main/configuration.c main/connection.c main/core.c
    main/crew.c main/hub.c main/spoke.c USES ops)
include(kernel.cmake)

urmqtt_library(hosted FLAVOURS ${HOSTED_FLAVOURS} SOURCES arch/hosted/*.c USES arch base)
urmqtt_library(database-in-process FLAVOURS ${HOSTED_FLAVOURS} SOURCES database/in_process/*.c
    USES database-program hosted)
urmqtt_program(urmqtt-hosted SOURCES main/hosted*.c sandbox/process_*.c
    USES core hosted database-program)
install(TARGETS urmqtt-hosted.host DESTINATION bin)

# urmqtt-config, which is defined later, draws a report with the kernel's own code.
foreach(flavour IN LISTS HOSTED_FLAVOURS)
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${PROJECT_SOURCE_DIR}]]
        CALL target_link_libraries urmqtt-config.${flavour} PRIVATE diagnosis.${flavour})")
endforeach()
