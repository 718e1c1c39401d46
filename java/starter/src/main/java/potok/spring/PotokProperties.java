package potok.spring;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings that begin with "potok".
 *
 * @param url the server's address, or those of several nodes with commas between them
 * @param key an API key
 * @param application the name under which models are deployed and served; by default spring.application.name
 * @param tenant the tenant to deploy the models on the class path to
 * @param maxThreads the most threads that run Java code for timers, asynchronous steps and other callers
 */
@ConfigurationProperties("potok")
public record PotokProperties(
        String url, String key, String application, String tenant, @DefaultValue("200") int maxThreads) {}
