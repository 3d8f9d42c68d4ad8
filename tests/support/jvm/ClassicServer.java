import java.util.Map;
import java.util.Set;
import org.apache.activemq.broker.BrokerPlugin;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.security.SimpleAuthenticationPlugin;

/** ActiveMQ Classic, with KahaDB in the working folder. */
public class ClassicServer {
    /** Arguments: HOST:PORT, user, password. */
    public static void main(String[] args) throws Exception {
        var logins = new SimpleAuthenticationPlugin();
        logins.setUserPasswords(Map.of(args[1], args[2], "plain", args[2]));
        logins.setUserGroups(Map.of(args[1], Set.of(), "plain", Set.of()));
        var broker = new BrokerService();
        broker.setUseJmx(false);
        broker.setPlugins(new BrokerPlugin[] {logins});
        broker.addConnector("amqp://" + args[0]);
        broker.start();
        broker.waitUntilStopped();
    }
}
