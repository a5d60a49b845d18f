/* The loops in order, for each width of vector that a CPU may have. */
#include "client/bench/loops.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

enum {
        LINE = 64,
        UNROLL = 8,
};

#define UNROLLED(i) _Pragma("GCC unroll 8") for (size_t i = 0; i < UNROLL; i++)

/* The bytes before the first whole cache line. */
static inline size_t head_size(const uint8_t *start, size_t size)
{
        return MIN(-(uintptr_t) start % LINE, size);
}

static inline uint64_t sum_bytes(const uint8_t *at, const uint8_t *end)
{
        uint8_t bytes[sizeof(uint64_t)];
        uint64_t sum = 0, word;

        for (; at < end; at++) {
                memset(bytes, 0, sizeof(bytes));
                bytes[(uintptr_t) at % sizeof(bytes)] = *at;
                memcpy(&word, bytes, sizeof(word));
                sum += word;
        }
        return sum;
}

#define DEFINE_READ(set, TARGET)                                                                    \
        TARGET static uint64_t read_##set(const struct piece *piece)                                \
        {                                                                                           \
                const uint8_t *end = piece->source + piece->size;                                   \
                const uint8_t *at = piece->source + head_size(piece->source, piece->size);          \
                uint64_t sum = sum_bytes(piece->source, at);                                        \
                set##_vector sums[UNROLL] = { 0 }, total = { 0 };                                   \
                                                                                                    \
                for (size_t n = (size_t) (end - at) / sizeof(sums); n > 0; n--, at += sizeof(sums)) \
                        UNROLLED(i)                                                                 \
                                sums[i] += ((const set##_vector *) at)[i];                          \
                for (; (size_t) (end - at) >= sizeof(total); at += sizeof(total))                   \
                        total += *(const set##_vector *) at;                                        \
                UNROLLED(i)                                                                         \
                        total += sums[i];                                                           \
                for (size_t lane = 0; lane < sizeof(total) / sizeof(sum); lane++)                   \
                        sum += total[lane];                                                         \
                return sum + sum_bytes(at, end);                                                    \
        }

/* Stores to the target in aligned blocks, and leaves the ragged ends to libc. `VALUE` is the vector for
 * `offset`, and `RAGGED` handles `length` bytes there. */
#define STORE_PIECE(set, STORE, VALUE, RAGGED)                                           \
        do {                                                                             \
                uint8_t *target = piece->target;                                         \
                size_t size = piece->size, offset = 0, length = head_size(target, size); \
                const size_t width = sizeof(set##_vector);                               \
                                                                                         \
                if (length > 0)                                                          \
                        RAGGED;                                                          \
                offset = length;                                                         \
                for (size_t n = (size - offset) / (UNROLL * width); n > 0; n--)          \
                        UNROLLED(i) {                                                    \
                                STORE((set##_vector *) (target + offset), VALUE);        \
                                offset += width;                                         \
                        }                                                                \
                length = size - offset;                                                  \
                if (length > 0)                                                          \
                        RAGGED;                                                          \
        } while (0)

#define DEFINE_STORES(set, kind, label, TARGET, STORE, FENCE)                                       \
        TARGET static void write_##set##_##kind(const struct piece *piece, uint8_t value)           \
        {                                                                                           \
                const set##_vector values = (set##_vector){ 0 } + value * (UINT64_MAX / UINT8_MAX); \
                STORE_PIECE(set, STORE, values, memset(target + offset, value, length));            \
                FENCE;                                                                              \
        }                                                                                           \
        TARGET static void copy_##set##_##kind(const struct piece *piece)                           \
        {                                                                                           \
                const uint8_t *source = piece->source;                                              \
                STORE_PIECE(set, STORE, *(const set##_unaligned *) (source + offset),               \
                            memcpy(target + offset, source + offset, length));                      \
                FENCE;                                                                              \
        }                                                                                           \
        static const struct loops set##_##kind = { label, read_##set, write_##set##_##kind,         \
                                                   copy_##set##_##kind }

#define STORE_CACHED(to, value) (*(to) = (value))

#define DEFINE_SET(set, width, TARGET)                                                               \
        typedef uint64_t set##_vector __attribute__((vector_size(width), may_alias));                \
        typedef uint64_t set##_unaligned __attribute__((vector_size(width), may_alias, aligned(1))); \
        DEFINE_READ(set, TARGET)                                                                     \
        DEFINE_STORES(set, cached, #set, TARGET, STORE_CACHED, (void) 0)

#ifdef __x86_64__

#define STREAM_512(to, value) _mm512_stream_si512((__m512i *) (to), (__m512i) (value))
#define STREAM_256(to, value) _mm256_stream_si256((__m256i *) (to), (__m256i) (value))
#define STREAM_128(to, value) _mm_stream_si128((__m128i *) (to), (__m128i) (value))

#define DEFINE_X86_SET(set, width, feature, STREAM)               \
        DEFINE_SET(set, width, __attribute__((target(feature)))); \
        DEFINE_STORES(set, streaming, #set "-stream", __attribute__((target(feature))), STREAM, _mm_sfence())

DEFINE_X86_SET(avx512, 64, "avx512f", STREAM_512);
DEFINE_X86_SET(avx2, 32, "avx2", STREAM_256);
DEFINE_X86_SET(sse2, 16, "sse2", STREAM_128);

static void write_string(const struct piece *piece, uint8_t value)
{
        struct piece rest = *piece;
        __asm__ volatile("rep stosb" : "+D"(rest.target), "+c"(rest.size) : "a"(value) : "memory");
}

static void copy_string(const struct piece *piece)
{
        struct piece rest = *piece;
        __asm__ volatile("rep movsb" : "+D"(rest.target), "+S"(rest.source), "+c"(rest.size) : : "memory");
}

static const struct loops string_loops = { "string", read_sse2, write_string, copy_string };

static bool has_fast_strings(void)
{
        const unsigned extended_features = 7, erms = 1U << 9;
        unsigned eax, ebx, ecx, edx;

        return __get_cpuid_count(extended_features, 0, &eax, &ebx, &ecx, &edx) && ebx & erms;
}

const struct loops *loops_in_order(size_t index, enum stores stores)
{
        bool streaming = stores == STORES_STREAMING;

        if (stores == STORES_STRING && has_fast_strings())
                return index > 0 ? NULL : &string_loops;
        if (__builtin_cpu_supports("avx512f") && index-- == 0)
                return streaming ? &avx512_streaming : &avx512_cached;
        if (__builtin_cpu_supports("avx2") && index-- == 0)
                return streaming ? &avx2_streaming : &avx2_cached;
        return index > 0 ? NULL : streaming ? &sse2_streaming : &sse2_cached;
}

#else

/* On arm64 this is Advanced SIMD, which every CPU has. */
DEFINE_SET(simd128, 16, );

const struct loops *loops_in_order(size_t index, _unused_ enum stores stores)
{
        return index > 0 ? NULL : &simd128_cached;
}

#endif
