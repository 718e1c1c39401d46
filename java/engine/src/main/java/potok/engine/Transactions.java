package potok.engine;

import java.util.List;
import java.util.function.Consumer;

/** The application's own transactions. Potok cannot join one, but it can undo one whose step has failed. */
public interface Transactions {
    /** For an application that has none. */
    Transactions NONE = new Transactions() {
        @Override
        public Consumer<Boolean> begin() {
            return commit -> {};
        }

        @Override
        public void committed(List<String> instances) {}
    };

    /**
     * Begins or joins a transaction, before a step first runs Java code. The result is given true once Potok has
     * committed the step, and false if it has not.
     */
    Consumer<Boolean> begin();

    /** Hears that Potok has committed changes to these process instances for the current thread. */
    void committed(List<String> instances);
}
