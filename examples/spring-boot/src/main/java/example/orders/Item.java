package example.orders;

import java.io.Serializable;

/** A line of an order. A list of them is a serialised variable. */
public record Item(String name, int quantity, long cents) implements Serializable {}
