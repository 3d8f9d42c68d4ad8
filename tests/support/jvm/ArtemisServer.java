import java.util.Set;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.security.CheckType;
import org.apache.activemq.artemis.core.security.Role;
import org.apache.activemq.artemis.core.server.JournalType;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;
import org.apache.activemq.artemis.spi.core.security.ActiveMQSecurityManager;

/** ActiveMQ Artemis, set up as `artemis create` would, with its data in the working folder. */
public class ArtemisServer {
    /** Arguments: HOST:PORT, user, password. */
    public static void main(String[] args) throws Exception {
        var addresses = new AddressSettings()
                .setDeadLetterAddress(SimpleString.of("DLQ"))
                .setAutoDeleteQueues(false)
                .setAutoDeleteAddresses(false);
        var configuration = new ConfigurationImpl()
                .setJournalType(JournalType.NIO)
                .setJMXManagementEnabled(false)
                .setMaxDiskUsage(-1)
                .setAddressQueueScanPeriod(50)
                .addAddressSetting("#", addresses)
                .addAddressSetting("fleeting.#", new AddressSettings().setAutoDeleteQueues(true).setAutoDeleteAddresses(false))
                .addAcceptorConfiguration("amqp", "tcp://" + args[0] + "?protocols=AMQP");
        var security = new ActiveMQSecurityManager() {
            @Override
            public boolean validateUser(String user, String password) {
                return (args[1].equals(user) || "plain".equals(user)) && args[2].equals(password);
            }

            /** Nobody may use the queues named "forbidden", and the user "plain" may not manage the broker. */
            @Override
            public boolean validateUserAndRole(String user, String password, Set<Role> roles, CheckType type) {
                return validateUser(user, password) && roles.isEmpty() && !("plain".equals(user) && type == CheckType.MANAGE);
            }
        };
        var nobody = new Role("nobody", false, false, false, false, false, false, false, false, false, false, false, false);
        configuration.putSecurityRoles("forbidden.#", Set.of(nobody));
        new EmbeddedActiveMQ().setConfiguration(configuration).setSecurityManager(security).start();
        Thread.currentThread().join();
    }
}
