/* An Arduino Uno's chip, under simavr. Text leaves by the serial port. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <stdint.h>

extern uint8_t __heap_start;
#define STACK_FLOOR ((volatile uint8_t *)&__heap_start)
#define stack_pointer() ((volatile uint8_t *)SP)

static void put_character(char character)
{
    UCSR0B = 1 << TXEN0;
    while (!(UCSR0A & 1 << UDRE0)) continue;
    UDR0 = character;
}

static void stop(void)
{
    cli();
    sleep_mode();
}

/* Cycles, to the nearest 64. */
static void start_clock(void) { TCCR1B = 3, TCNT1 = 0; }
static uint32_t read_clock(void) { return TCNT1 * 64UL; }
