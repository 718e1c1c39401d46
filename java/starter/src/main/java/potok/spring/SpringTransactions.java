package potok.spring;

import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.function.SingletonSupplier;
import potok.engine.Transactions;

/** Runs a step's Java code in a transaction of the application's, which ends just after Potok's has. */
final class SpringTransactions implements Transactions {
    private static final Logger LOG = LoggerFactory.getLogger(SpringTransactions.class);

    private final Supplier<Optional<PlatformTransactionManager>> manager;

    SpringTransactions(ObjectProvider<PlatformTransactionManager> managers) {
        manager = SingletonSupplier.of(() -> Optional.ofNullable(managers.getIfUnique()));
    }

    @Override
    public Consumer<Boolean> begin() {
        return manager.get().map(SpringTransactions::begin).orElseGet(NONE::begin);
    }

    private static Consumer<Boolean> begin(PlatformTransactionManager manager) {
        TransactionStatus status = manager.getTransaction(TransactionDefinition.withDefaults());
        return commit -> {
            if (commit) {
                manager.commit(status);
            } else {
                manager.rollback(status);
            }
        };
    }

    @Override
    public void committed(List<String> instances) {
        if (TransactionSynchronizationManager.isSynchronizationActive()) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void afterCompletion(int status) {
                    if (status != STATUS_COMMITTED) {
                        LOG.error(
                                "The application's transaction was rolled back after Potok had committed a step of process instance {}. The step stands, so the instance may be ahead of the application's data.",
                                String.join(", ", instances));
                    }
                }
            });
        }
    }
}
