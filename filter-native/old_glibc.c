/* Lets a module that is linked against a recent glibc load with 2.31.
 *
 * The linker binds a call to the newest version of its symbol. It prefers the definitions here,
 * which pass the call on to a version that old and new glibcs both have. */

#include <pthread.h>

#if defined(__x86_64__)
#define OLDEST "GLIBC_2.2.5"
#define OLDEST_SETNAME "GLIBC_2.12"
#define STAT_LAYOUT 1
#elif defined(__aarch64__)
#define OLDEST "GLIBC_2.17"
#define OLDEST_SETNAME OLDEST
#define STAT_LAYOUT 0
#else
#error "Envoy runs on x86_64 and aarch64 only"
#endif

/* Declares old_NAME as glibc's NAME of that version. */
#define IMPORT(version, type, name, parameters) \
    type old_##name parameters;                 \
    __asm__(".symver old_" #name ", " #name "@" version);

/* Defines NAME for this module alone. */
#define DEFINE(type, name, parameters, result)                                         \
    __attribute__((visibility("hidden"))) type own_##name parameters __asm__(#name);   \
    type own_##name parameters { return result; }

#define FORWARD(version, type, name, parameters, arguments) \
    IMPORT(version, type, name, parameters)                 \
    DEFINE(type, name, parameters, old_##name arguments)

/* glibc 2.34 moved these into libc, under a new version. */
FORWARD(OLDEST, void *, dlsym, (void *library, const char *name), (library, name))
FORWARD(OLDEST, int, pthread_attr_setstacksize, (pthread_attr_t *of, size_t size), (of, size))
FORWARD(OLDEST, int, pthread_create,
        (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
        (thread, attributes, run, argument))
FORWARD(OLDEST, int, pthread_detach, (pthread_t thread), (thread))
FORWARD(OLDEST, void *, pthread_getspecific, (pthread_key_t key), (key))
FORWARD(OLDEST, int, pthread_join, (pthread_t thread, void **result), (thread, result))
FORWARD(OLDEST, int, pthread_key_create, (pthread_key_t *key, void (*drop)(void *)), (key, drop))
FORWARD(OLDEST, int, pthread_key_delete, (pthread_key_t key), (key))
FORWARD(OLDEST_SETNAME, int, pthread_setname_np, (pthread_t of, const char *name), (of, name))
FORWARD(OLDEST, int, pthread_setspecific, (pthread_key_t key, const void *value), (key, value))

/* Before 2.33, glibc exported stat only in these forms. */
IMPORT(OLDEST, int, __fxstat64, (int layout, int file, void *status))
IMPORT(OLDEST, int, __xstat64, (int layout, const char *path, void *status))
DEFINE(int, fstat64, (int file, void *status), old___fxstat64(STAT_LAYOUT, file, status))
DEFINE(int, stat64, (const char *path, void *status), old___xstat64(STAT_LAYOUT, path, status))
