/* QEMU's mps2-an386 board, with no operating system. Text leaves by semihosting. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define STACK_FLOOR ((volatile uint8_t *)0x20008000)

int main(void);

static void semihost(int operation, const void *argument)
{
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

static void put_character(char character) { semihost(3, &character); }
static void stop(void) { semihost(0x18, (void *)0x20026); }

static inline __attribute__((always_inline)) volatile uint8_t *stack_pointer(void)
{
    volatile uint8_t *pointer;
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
    return pointer;
}

/* Instructions. Each takes 64 ns under -icount shift=6, and SysTick counts down every 40. */
static uint32_t started;
static void start_clock(void) { started = REGISTER(0xE000E018); }
static uint32_t read_clock(void) { return ((started - REGISTER(0xE000E018)) & 0xFFFFFF) * 5 / 8; }

void reset(void)
{
    REGISTER(0xE000ED88) |= 0xF << 20; /* Turn on the floating-point unit. */
    REGISTER(0xE000E014) = 0xFFFFFF;
    REGISTER(0xE000E010) = 5;
    main();
}

__attribute__((section(".vectors"), used)) void (*const vectors[])(void) = {
    (void (*)(void))0x20010000, reset, stop, stop,
};
